"""The pull request that these tests look for."""

from tests.tool.histories import text

TITLE = "[Bugfix] Clamp the block table of sliding windows"
FIX = {f"l{n}": f"clamped = min(block_{n}, window)" for n in (3, 4, 5)}
BEFORE = {"a.py": text("a"), "b.py": text("b")}
AFTER = {"a.py": text("a", **FIX), "b.py": text("b", **FIX)}
OTHER = {"c.py": "another change\n"}
