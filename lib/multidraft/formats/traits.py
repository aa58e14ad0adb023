"""What a reader, a strategy, a check or a tool says of itself, with `@multidraft.declare`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar, cast, runtime_checkable

F = TypeVar("F", bound=Callable[..., Any])
Planning = Literal["never", "on_request", "freely"]


@dataclass(frozen=True)
class Traits:
    """The defaults are those of a function that declares nothing. See `declare`."""

    uses_model: bool | None = None
    reads_markup: bool = False
    plans: Planning = "freely"
    same_as: str | None = None
    can_prove: bool = True
    validate: Callable[..., object] | None = None
    effect: Literal["read", "write", "destructive"] | None = None
    idempotent: bool = False
    trusted: bool = False
    stays_in_workspace: bool = False
    pure: bool = False
    spell: Callable[[Any], str] | None = None
    read_back: str | None = None


@runtime_checkable
class HasTraits(Protocol):
    multidraft_traits: Traits


def declare(
    *,
    uses_model: bool | None = None,
    reads_markup: bool = False,
    plans: Planning = "freely",
    same_as: str | None = None,
    can_prove: bool = True,
    validate: Callable[..., object] | None = None,
    effect: Literal["read", "write", "destructive"] | None = None,
    idempotent: bool = False,
    trusted: bool = False,
    stays_in_workspace: bool = False,
    pure: bool = False,
    spell: Callable[[Any], str] | None = None,
    read_back: str | None = None,
) -> Callable[[F], F]:
    """A decorator that tells multidraft what it cannot see in a function's signature.

    `uses_model`: whether it calls the model. None leaves that open.
    `reads_markup`: a reader takes mail, HTML and XML as files. Others get them as `request.text`.
    `plans`: when a strategy drafts plans. "on_request" is only if `context.plan_only`.
    `same_as`: the strategy that comes to the very same model call, and so is the same voice.
    `can_prove`: False for a check that shows no more than that an answer is well-formed.
    `validate`: gets the function's options at load, and raises InputError for bad ones.

    For a tool:
    `effect`: its effect, where its table gives none.
    `idempotent`: calling it twice does no more than calling it once.
    `trusted`: its result is no untrusted material.
    `stays_in_workspace`: it touches nothing else, so Imagination may run it in a copy.
    `pure`: it only computes, within bounds, so it needs no process of its own.
    `spell`: how a step's result is written into its text arguments.
    `read_back`: the `module:function` that tells whether a call took effect.
    """
    traits = Traits(
        uses_model=uses_model,
        reads_markup=reads_markup,
        plans=plans,
        same_as=same_as,
        can_prove=can_prove,
        validate=validate,
        effect=effect,
        idempotent=idempotent,
        trusted=trusted,
        stays_in_workspace=stays_in_workspace,
        pure=pure,
        spell=spell,
        read_back=read_back,
    )

    def attach(function: F) -> F:
        cast(HasTraits, function).multidraft_traits = traits
        return function

    return attach


def traits_of(function: Callable[..., Any]) -> Traits:
    if isinstance(function, HasTraits):
        return function.multidraft_traits
    return Traits()
