"""The types of the functions' keywords. The build writes their fields into a stub beside this."""

from typing import TypedDict


class Fuse(TypedDict): ...


class Model(TypedDict): ...


class Compare(TypedDict): ...


class Evaluate(TypedDict): ...


class EvaluateOnFrames(TypedDict): ...


class Suite(TypedDict): ...
