"""MkDocs hooks. The README becomes the home page, and each file that a page links to outside docs/ becomes a page."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
#: The folder of the site that holds files from outside docs/.
OUTSIDE = "repository/"


def site_path(source: str) -> str:
    """Where a file of the repository is on the site."""
    if source == "README.md":
        return "index.md"
    if source.startswith("docs/"):
        return source.removeprefix("docs/")
    return OUTSIDE + source.replace(".ci/", "ci/").removesuffix(".md") + ".md"  # MkDocs leaves out hidden folders


def target(source: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


#: The repository's path for each page of the site.
sources: dict[str, str] = {}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sources.clear()
    waiting = ["README.md", *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    while waiting:
        source = waiting.pop()
        path, page = ROOT / source, site_path(source)
        if page in sources or not path.is_file():  # MkDocs reports the broken link
            continue
        sources[page], text = source, path.read_text("utf-8")
        if path.suffix == ".md":
            linked = (target(source, link) for link in LINK.findall(text))
            waiting += [each for each in linked if not each.startswith("docs/")]
        else:
            text = f"# {source}\n\n````{path.suffix[1:]}\n{text}````\n"
        if not source.startswith("docs/"):
            files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    source, folder = sources[page.file.src_uri], posixpath.dirname(page.file.src_uri) or "."
    if not source.endswith(".md"):
        return markdown
    return LINK.sub(lambda link: posixpath.relpath(site_path(target(source, link[0])), folder), markdown)
