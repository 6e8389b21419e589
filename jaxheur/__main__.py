"""`python -m jaxheur`."""

from jaxheur.cli.main import app

app(prog_name="jaxheur")
