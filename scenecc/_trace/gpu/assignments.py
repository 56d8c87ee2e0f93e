"""Makes a Warp function assign to its variables in place, as C does.

Warp gives each assignment a new variable, and chooses between the old and the new after an `if`. Within a loop the new
one then seems to carry over from the last turn, so it holds a register throughout.
"""

import ast
from collections import Counter
from collections.abc import Iterator


class AssignInPlace(ast.NodeTransformer):
    def visit_FunctionDef(self, function: ast.FunctionDef) -> ast.FunctionDef:
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
        self._assignments = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
        function.body = self._block(function.body, {argument.arg for argument in function.args.args})
        return ast.fix_missing_locations(function)

    def _block(self, statements: list[ast.stmt], outer: set[str]) -> list[ast.stmt]:
        bound = set(outer)
        return [ast.copy_location(new, old) for old in statements for new in self._statement(old, bound)]

    def _statement(self, statement: ast.stmt, bound: set[str]) -> Iterator[ast.stmt]:
        match statement:
            case ast.If() | ast.For() | ast.While():
                statement.body = self._block(statement.body, bound)
                statement.orelse = self._block(statement.orelse, bound)
                yield statement
            case ast.AugAssign(ast.Name(name), operator, value):
                yield self._assignment(name, ast.BinOp(ast.Name(name, ast.Load()), operator, value), bound)
            case ast.Assign([ast.Name(name)], value):
                yield self._assignment(name, value, bound)
            case ast.Assign([ast.Tuple(targets)], value):
                parts = [f"part_{statement.lineno}_{number}" for number in range(len(targets))]
                yield ast.Assign([ast.Tuple([ast.Name(part, ast.Store()) for part in parts], ast.Store())], value)
                for target, part in zip(targets, parts, strict=True):
                    yield self._assignment(ast.unparse(target), ast.Name(part, ast.Load()), bound)
            case _:
                yield statement

    def _assignment(self, name: str, value: ast.expr, bound: set[str]) -> ast.stmt:
        if name in bound:
            return ast.Expr(_call("assign", ast.Name(name, ast.Load()), value))
        bound.add(name)
        if self._assignments[name] > 1:
            value = _call("copy", value)  # or it might be a constant
        return ast.Assign([ast.Name(name, ast.Store())], value)


def _call(builtin: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name("wp", ast.Load()), builtin, ast.Load()), list(arguments), [])
