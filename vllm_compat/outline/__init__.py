"""What Python source defines, worked out without running any of it."""

from .definitions import Class, Definition, Function, Opaque, Variable
from .files import Directory, Files
from .module import Module
from .signature import Parameter, Signature
from .tree import Tree

__all__ = [
    "Class",
    "Definition",
    "Directory",
    "Files",
    "Function",
    "Module",
    "Opaque",
    "Parameter",
    "Signature",
    "Tree",
    "Variable",
]
