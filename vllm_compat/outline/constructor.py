"""The parameters that calling a class takes, written out or generated from its fields."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .definitions import Class, Function, Opaque, Variable
from .signature import Parameter, Signature
from .syntax import last_name

if TYPE_CHECKING:
    from .tree import Tree

# Bases that build a constructor from annotations, and whether it takes keywords only.
_RECORD_BASES = {"NamedTuple": False, "Struct": False, "TypedDict": True, "BaseModel": True}
_BASES_WITHOUT_INIT = {"object", "ABC", "Generic", "Protocol"}
_FIELD_MAKERS = {"field", "Field"}


def constructor(tree: Tree, cls: Class) -> Signature | None:
    """None where it comes from a class whose source we do not read."""
    mro = tree.mro(cls)
    for index, base in enumerate(mro):
        if isinstance(base, Class):
            if written := tree.bindings(base, "__init__"):
                init = written[-1]
                return init.signature.bound() if isinstance(init, Function) else None
            decorator = dataclass_decorator(tree, base)
            if decorator and _option(decorator, "init") is not False:
                heirs = [b for b in mro[index:] if isinstance(b, Class) and b in tree.mro(base)]
                return _from_fields(tree, [b for b in heirs if dataclass_decorator(tree, b)])
        elif (name := base.name.rpartition(".")[2]) in _RECORD_BASES:
            signature = _from_fields(tree, [b for b in mro if isinstance(b, Class)])
            if not _RECORD_BASES[name]:
                return signature
            # In pydantic, a name with a leading underscore is not a field.
            is_model = name == "BaseModel"
            fields = (p for p in signature.parameters if not (is_model and p.name.startswith("_")))
            keywords = tuple(p._replace(by_position=False) for p in fields)
            return Signature(keywords, more_keywords=is_model)
        elif name not in _BASES_WITHOUT_INIT:
            return None
    for base in mro:
        if isinstance(base, Class) and (written := base.scope.get("__new__")):
            return written[-1].signature.bound() if isinstance(written[-1], Function) else None
    return Signature()


def is_a_record(tree: Tree, cls: Class) -> bool:
    """Whether a base turns its annotations into fields."""
    return any(base.name.rpartition(".")[2] in _RECORD_BASES for base in tree.mro(cls))


def dataclass_decorator(tree: Tree, cls: Class) -> ast.expr | None:
    for decorator in cls.node.decorator_list:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        for found in tree.evaluate(called, cls):
            if isinstance(found, Opaque) and found.name.endswith("dataclasses.dataclass"):
                return decorator
            # vLLM's own @config is one of these.
            if isinstance(found, Function) and _transforms(found):
                return decorator
    return None


def dataclass_option(tree: Tree, cls: Class, name: str) -> object:
    """The constant that its decorator gives for an option such as `frozen`."""
    is_given = any(_option(decorator, name) is not None for decorator in cls.node.decorator_list)
    return _option(dataclass_decorator(tree, cls), name) if is_given else None


def _transforms(decorator: Function) -> bool:
    overloads = (f for f in decorator.module.scope.functions if f.name == decorator.name)
    return any("dataclass_transform" in overload.decorators for overload in overloads)


def _from_fields(tree: Tree, classes: list[Class]) -> Signature:
    fields: dict[str, Parameter | None] = {}
    for cls in reversed(classes):
        fields.update(_fields(cls, dataclass_decorator(tree, cls)))
    parameters = [parameter for parameter in fields.values() if parameter]
    return Signature(tuple(sorted(parameters, key=lambda parameter: not parameter.by_position)))


def _fields(cls: Class, decorator: ast.expr | None) -> Iterator[tuple[str, Parameter | None]]:
    keyword_only = _option(decorator, "kw_only") or _option(cls.node, "kw_only")
    all_optional = _option(cls.node, "total") is False
    for name, field in cls.scope.annotated.items():
        assert field.annotation
        written = ast.unparse(field.annotation).strip("'\"")
        kind = written.partition("[")[0].rpartition(".")[2]
        maker = field.value if field.value and last_name(field.value) in _FIELD_MAKERS else None
        if kind == "KW_ONLY":
            keyword_only = True
        elif kind == "ClassVar" or _option(maker, "init") is False:
            yield name, None
        else:
            own_choice = _option(maker, "kw_only")
            by_position = not (keyword_only if own_choice is None else own_choice)
            optional = all_optional or kind == "NotRequired" or _has_default(field, maker)
            # pydantic takes a field by its alias. A model's settings may allow its name too.
            alias = _option(maker, "alias")
            required = not (optional or alias)
            yield name, Parameter(str(alias or name), by_position, True, required, field.annotation)


def _has_default(field: Variable, maker: ast.expr | None) -> bool:
    if not isinstance(maker, ast.Call):
        return field.value is not None
    defaults = [
        *maker.args,
        *(k.value for k in maker.keywords if k.arg in {"default", "default_factory"}),
    ]
    return any(not (isinstance(d, ast.Constant) and d.value is ...) for d in defaults)


def _option(node: ast.expr | ast.ClassDef | None, name: str) -> object:
    """The constant that a call or class statement gives for the keyword `name`."""
    for keyword in node.keywords if isinstance(node, ast.Call | ast.ClassDef) else ():
        if keyword.arg == name and isinstance(keyword.value, ast.Constant):
            return keyword.value.value
    return None
