from fnmatch import fnmatchcase


def matches(tag: str, pattern: str) -> bool:
    # Names such as Level[1] are common, and as globs they would not match themselves.
    return tag == pattern or fnmatchcase(tag, pattern)
