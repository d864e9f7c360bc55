"""Rules as bit strings, as in Mitchell's Machine Learning (1997), chapter 9."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from speciate.errors import InputError

Constraint = Mapping[str, Any]


class DecodedRules(NamedTuple):
    """(constraint, class) pairs, and GABIL's AA and DC bits if the string has them."""

    rules: list[tuple[Constraint, Any]]
    operators: tuple[bool, bool] | None = None


def class_bits(n_classes: int) -> int:
    """The width of a class written as a binary number."""
    return max(1, (n_classes - 1).bit_length())


class RuleEncoding:
    """Writes constraints and rules as bit strings, and reads them back.

    An attribute has a bit for each of its values, set if the value is allowed. A constraint maps
    attributes to a value or a list of values, and allows anything in those it leaves out.

    The class has a bit for each of `classes` too. With `binary_class` it is instead its position
    as a binary number, as in GABIL, where the classes `[False, True]` take one bit.

    >>> weather = {"Outlook": ["Sunny", "Overcast", "Rain"], "Wind": ["Strong", "Weak"]}
    >>> RuleEncoding(weather, ["yes", "no"]).encode_rule({"Wind": "Strong"}, "yes")
    '111 10 10'
    """

    def __init__(
        self,
        attributes: Mapping[str, Sequence[Hashable]],
        classes: Sequence[Hashable] = (),
        *,
        binary_class: bool = False,
    ) -> None:
        if not isinstance(attributes, Mapping) or not attributes:
            raise InputError("attributes must map one or more names to their values.")
        self.attributes = {name: _distinct(name, values) for name, values in attributes.items()}
        self.classes = _distinct("classes", classes) if len(classes) else ()
        self.binary_class = binary_class
        self._constraint_bits = sum(map(len, self.attributes.values()))
        self._class_bits = class_bits(len(classes)) if binary_class else len(classes)

    def encode_constraint(self, constraint: Constraint) -> str:
        """The bits of a constraint, with a space between attributes."""
        for name in constraint.keys() - self.attributes.keys():
            raise InputError(f"There is no attribute {name!r}.")
        fields = []
        for name, values in self.attributes.items():
            allowed = constraint.get(name, values)
            if allowed in values or not isinstance(allowed, list | tuple | set | frozenset):
                allowed = [allowed]
            for value in allowed:
                if value not in values:
                    raise InputError(f"{value!r} is not a value of {name!r}.")
            fields.append("".join("01"[value in allowed] for value in values))
        return " ".join(fields)

    def decode_constraint(self, bits: str) -> dict[str, list[Any]]:
        """The allowed values of each attribute that does not allow them all."""
        flags, constraint = iter(_digits(bits, self._constraint_bits)), {}
        for name, values in self.attributes.items():
            allowed = [value for value in values if next(flags) == "1"]
            if len(allowed) < len(values):
                constraint[name] = allowed
        return constraint

    def encode_rule(self, constraint: Constraint, label: Hashable) -> str:
        """The bits of IF `constraint` THEN `label`."""
        if label not in self.classes:
            raise InputError(f"{label!r} is not one of the classes.")
        return f"{self.encode_constraint(constraint)} {self._class_code(label)}"

    def decode_rule(self, bits: str) -> tuple[Constraint, Any]:
        """The constraint and the class of one rule."""
        digits = _digits(bits, self._constraint_bits + self._class_bits)
        code = digits[self._constraint_bits :]
        for label in self.classes:
            if self._class_code(label) == code:
                return self.decode_constraint(digits[: self._constraint_bits]), label
        raise InputError(f"The class bits {code!r} name no single class.")

    def encode_rules(
        self,
        rules: Sequence[tuple[Constraint, Hashable]],
        operators: tuple[bool, bool] | None = None,
    ) -> str:
        """Rules end to end. `operators` adds the bits for AddAlternative and DropCondition."""
        switches = ["01"[bool(allowed)] for allowed in operators or ()]
        return " ".join([*(self.encode_rule(*rule) for rule in rules), *switches])

    def decode_rules(self, bits: str, *, operators: bool = False) -> DecodedRules:
        """The rules of a string, which ends with the AA and DC bits if `operators` is set."""
        digits, width = _digits(bits), self._constraint_bits + self._class_bits
        end = len(digits) - 2 * operators
        if end < 0 or end % width:
            ending = " and then 2 bits" if operators else ""
            raise InputError(f"Expected rules of {width} bits{ending}, not {len(digits)} bits.")
        rules = [self.decode_rule(digits[at : at + width]) for at in range(0, end, width)]
        return DecodedRules(rules, (digits[-2] == "1", digits[-1] == "1") if operators else None)

    def _class_code(self, label: Hashable) -> str:
        if self.binary_class:
            return f"{self.classes.index(label):0{self._class_bits}b}"
        return "".join("01"[other == label] for other in self.classes)


def _distinct(name: str, values: Sequence[Hashable]) -> tuple[Any, ...]:
    if isinstance(values, str) or not 0 < len(values) == len(set(values)):
        raise InputError(f"{name} must be a list of one or more different values.")
    return tuple(values)


def _digits(bits: str, length: int | None = None) -> str:
    if not isinstance(bits, str) or (digits := "".join(bits.split())).strip("01"):
        raise InputError(f"Bits must be text made of 0, 1 and spaces, not {bits!r:.60}.")
    if length not in (None, len(digits)):
        raise InputError(f"Expected {length} bits, not {len(digits)}.")
    return digits
