"""A command that refuses two values for an option that takes one."""

from typing import Any

from typer import BadParameter
from typer.core import TyperCommand


class StrictCommand(TyperCommand):
    """Typer keeps the last value, and drops the others without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not repeatable:
                advice = ", joining the conditions with AND" if option.name == "where" else ""
                raise BadParameter(f"give it only once{advice}.", ctx, param_hint=option.opts[0])
        return super().parse_args(ctx, args)
