"""The stable crates go in; their items come out, as the pages of `cargo doc` declare them.

The pages are what users are shown: macros are expanded, items of inner crates are in place, and hidden ones
are left out. Only the declarations are read, which are Rust, and so outlast changes to rustdoc.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import cargo

# Each crate, and the others whose types its signatures may use.
CRATES = {
    "isofold": [],
    "isofold_amoeba": ["isofold", "isofold_amoeba_formats"],
    "isofold_amoeba_formats": [],
    "isofold_curves": ["isofold"],
    "isofold_fft": ["isofold"],
    "isofold_fit": ["isofold"],
    "isofold_musr": ["isofold", "isofold_fit"],
    "isofold_spectrometer": ["isofold"],
}
# What they may use of bytemuck and arkworks, and the traits that seal ours.
FOREIGN = {"NoUninit", "Pod", "Zeroable", "Affine", "BigInt", "PrimeField", "SWCurveConfig"}
SEALS = {"Sealed", "Transformed", "Words"}
# Only our crates implement these, so they may gain required methods.
OURS = {"Arith", "Real"}
# No program should rely on these, and the compiler adds to them. `Send` and `Sync` are kept.
UNPROMISED = r"\b(Drop|Freeze|(Ref)?UnwindSafe|StructuralPartialEq|TrivialClone|\w*Unpin)\b"

PARTS = re.compile(r'<h2 id="([\w-]+)"|<h([34]) class="code-header">(.*?)</h\2>', re.DOTALL)
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
FIELD = re.compile(r'id="(?:structfield|variant\.(\w+)\.field)\.\w+".*?<code>(.*?)</code>', re.DOTALL)


def facts(root: Path) -> list[str]:
    packages = [f"--package={crate.replace('_', '-')}" for crate in CRATES]
    docs = (
        cargo.run(root, "doc", "--no-deps", "--all-features", *packages, RUSTDOCFLAGS="-D warnings") / "doc"
    )
    pages = {crate: pages_of(docs / crate) for crate in CRATES}
    lines, leaks = [], set()
    for crate, bases in CRATES.items():
        known = FOREIGN | SEALS | {path.split("::")[-1] for base in bases for path in pages[base]}
        for path, page in pages[crate].items():
            lines += [f"{crate}::{path}: {fact}" for fact in describe(page, path in OURS)]
            leaks |= {f"  {crate}::{path} uses {name}" for name in unlinked(page) - known}
    if leaks:
        sys.exit("\n".join(["Export or hide these types, which users cannot name:", *sorted(leaks)]))
    return lines


def pages_of(folder: Path) -> dict[str, str]:
    """Each item's page, up to what it owes to other crates' blanket implementations."""
    index = (folder / "all.html").read_text(encoding="utf-8")
    items = re.findall(r'<li><a href="([\w/]+\.\w+\.html)">([\w:]+)</a>', index)
    if not items:
        sys.exit(f"{folder / 'all.html'} lists no items; has rustdoc's layout changed?")
    end = r'<h2 id="(?:blanket-implementations|aliased-type)"'
    return {path: re.split(end, (folder / link).read_text(encoding="utf-8"))[0] for link, path in items}


def plain(markup: str) -> str:
    """Rust on one line, without comments, parameters' names, constants' values or elided lifetimes."""
    markup = re.sub(r'<a [^>]*class="tooltip".*?</a>|<summary.*?</summary>', "", markup)
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    text = " ".join(re.sub(r"/\*.*?\*/|//.*|#\[(?!non_exhaustive|repr).*\]", "", text).split())
    text = re.sub(r"\( |,? \)|,$", lambda found: found[0].strip(", "), text)
    if re.search(r"\bfn ", text):
        text = re.sub(r"(\(|, )(mut )?(?!self\b)[a-z_]\w*: ", r"\1", text)
    text = re.sub(r"^((pub )?const \w+: .*?) = .*", r"\1", text)
    return re.sub(r"\bpub |<'_>|'_, ", "", text)


def parts(page: str) -> Iterator[tuple[str, str, str]]:
    """The section, the level of heading and the markup of each declaration below the first."""
    section = ""
    for heading, level, markup in PARTS.findall(page):
        section = heading or section
        # A trait's implementors are on their own pages, if they are public.
        if markup and section != "implementors":
            yield section, level, markup


def head_of(page: str) -> str:
    """The item's own declaration, without its members or its name."""
    return re.sub(
        r"\b(struct|enum|trait|type|fn|const) \w+", r"\1", DECLARATION.findall(page)[0].split("{")[0], count=1
    )


def describe(page: str, may_grow: bool) -> Iterator[str]:
    declared = DECLARATION.findall(page)[0]
    head = plain(declared).split(" {")[0].rstrip(",")
    is_open = may_grow or "non_exhaustive" in head or "private field" in declared
    # What cannot grow without a break has its members on its own line.
    closed = []
    for variant, field in FIELD.findall(page):
        yield f"field {variant}{'.' * bool(variant)}{plain(field)}"
        closed += [] if variant else [plain(field).split(":")[0]]
    block = ""
    for section, level, markup in parts(page):
        text = plain(markup)
        if section == "variants":
            yield f"variant {text}"
            closed.append(text)
        elif section.startswith(("required-", "provided-")):
            yield text
            closed += re.findall(r"(?:fn|type|const) (\w+)", text)[:1] if "required" in section else []
        elif level == "3":
            block = text
            if section != "implementations" and not re.search(UNPROMISED, text) and "!" not in text:
                yield text
        elif section == "implementations":
            yield text + (f" [{block}]" if re.search("<[A-Z]", block) else "")
        elif text.startswith("type "):
            yield f"{text} [{block}]"
    yield head + (f" {{ {', '.join(closed)} }}" if closed and not is_open else "")


def unlinked(page: str) -> set[str]:
    """The types in a page's signatures that are neither this crate's nor the standard library's."""
    pieces = [field for _, field in FIELD.findall(page)]
    for section, _, markup in parts(page):
        # A trait's methods are checked where it declares them.
        if not (section.endswith(("-implementations", "impls")) and plain(markup).startswith("fn ")):
            pieces.append(markup if section != "variants" else markup.partition("(")[2])
    own_or_standard = r'<a [^>]*href="(?!(\.\./)+isofold\w*/).*?</a>'
    text = " ".join(plain(re.sub(own_or_standard, "", piece)) for piece in [*pieces, head_of(page)])
    # Generic parameters are single letters, or else constants in capitals.
    return set(re.findall(r"(?<!::)\b[A-Z][A-Z0-9]*[a-z]\w*\b(?! =|:)", text)) - {"Self"}
