"""Reports as self-contained pages."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from spacy_crup.report.wording import instead, percent, pieces, why

_START = '<!DOCTYPE html><html lang="en" data-generator="spacy-crup">'


def render_page(template: str, **content: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(pieces=pieces, instead=instead, percent=percent, why=why)
    return _START + environment.get_template(f"{template}.html.jinja").render(content)
