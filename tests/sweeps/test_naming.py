"""What is in a store keeps its name there, wherever it stands in a list."""

import pytest

import jaxheur as jh

SLOW, FAST, WILD = (jh.PSO(population=8, inertia=inertia) for inertia in (0.2, 0.5, 0.9))


def sphere(dim, shift=1.0):
    return jh.problems.sphere(dim, shift=shift)


def values(problems, algorithms, out, by, **options):
    runs = jh.sweep(problems, algorithms, generations=5, out=out, **options)
    assert runs.replay(-1).value == runs.table["value"].iloc[-1]
    return list(zip(runs.table[by], runs.table["value"], strict=True))


def test_a_problem_keeps_its_name_among_namesakes(tmp_path):
    def run(*problems):
        return values(problems, SLOW, tmp_path, "problem")

    [first] = run(sphere(2))
    larger, same, moved = run(sphere(3), sphere(2), sphere(2, shift=2.0))
    assert same == first
    assert [name for name, _ in (first, larger, moved)] == ["sphere", "sphere_3d", "sphere_2d"]
    assert run(sphere(2, shift=2.0), sphere(2)) == [moved, first]
    assert run(sphere(3)) == [larger]
    assert run(sphere(4))[0][0] == "sphere_4d"
    loaded = jh.load(tmp_path, problems=[sphere(3), sphere(2, shift=2.0), sphere(2)])
    assert len(loaded) == 4
    assert [loaded.replay(row).value for row in range(3)] == [first[1], larger[1], moved[1]]
    with pytest.raises(ValueError, match="'sphere_3d': objective has changed"):
        run(sphere(2), sphere(3, shift=2.0))


def test_an_algorithm_keeps_its_name_among_namesakes(tmp_path):
    def run(algorithms, **options):
        return values(sphere(2), algorithms, tmp_path, "algorithm", **options)

    slow, fast = run([SLOW, FAST])
    assert run([FAST, SLOW]) == [fast, slow]
    assert run(FAST) == [fast]
    wild, *others = run([WILD, SLOW, FAST])
    assert (wild[0], others) == ("pso_3", [slow, fast])
    loaded = jh.load(tmp_path, algorithms=[WILD, FAST, SLOW])
    assert [loaded.replay(row).value for row in range(len(loaded))] == [slow[1], fast[1], wild[1]]
    assert [name for name, _ in run([FAST], grid={"pso_2.social": [1, 2]})] == ["pso_2"] * 2
    with pytest.raises(ValueError, match=r"'pso': inertia was 0\.2"):
        run({"pso": FAST})
