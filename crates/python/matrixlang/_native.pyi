from typing import Any, TypeAlias

# The name, the text, whether it is BAGL, and each import's path, identity and text.
Bundle: TypeAlias = tuple[str, str, bool, tuple[tuple[str, str, str], ...]]
# Whether to use the VM, to optimize and to be strict; which ranges to check; and the most threads.
Settings: TypeAlias = tuple[bool, bool, bool, str, int | None]
# The rendered text, and the fields of each diagnostic.
Report: TypeAlias = tuple[str, tuple[Any, ...]]
Names: TypeAlias = tuple[str, ...]

class Callable:
    """Calling it runs its entry."""

    _entry: object
    # The keys of a program's result.
    _outputs: Names

def read(path: str, /) -> Bundle: ...
def check(bundle: Bundle, settings: Settings, /) -> tuple[object, Bundle, Names, Names, Names, Report]:
    """The entry, the bundle with its imports, the inputs, outputs and functions, and the warnings."""

def function(entry: object, name: str, /) -> tuple[object, int]:
    """The entry, and the number of parameters."""

def explain(entry: object, arguments: tuple[object, ...], inputs: dict[str, Any], /) -> str: ...
def cached(entry: object, /) -> int: ...
def set_main_thread(ident: int, /) -> None: ...
