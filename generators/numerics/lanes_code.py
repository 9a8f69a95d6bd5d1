"""The functions of ``lanes.py`` as LLVM's vectors, which it fits to the registers of each CPU."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing import templates

from . import lanes
from .lanes import WIDTH

_INDEX, _WORD, _BYTE, _FLOAT = ir.IntType(32), ir.IntType(64), ir.IntType(8), ir.DoubleType()


class _Vector(types.Type):
    """A type of numba's that is one of LLVM's."""

    def __init__(self, name: str, code: Any) -> None:
        super().__init__(name)
        self.code = code

    def can_convert_from(self, context: Any, other: Any) -> Any:
        fits = isinstance(other, types.Number) or (other, self) == (_WORDS, _FLOATS)
        return Conversion.safe if fits else None


extending.register_model(_Vector)(
    lambda models, kind: extending.models.PrimitiveModel(models, kind, kind.code)
)
_FLOATS = _Vector("float lanes", ir.VectorType(_FLOAT, WIDTH))
_WORDS = _Vector("word lanes", ir.VectorType(_WORD, WIDTH))
_BOOLS = _Vector("bool lanes", ir.VectorType(ir.IntType(1), WIDTH))
_BLOCK = _Vector("block", _FLOATS.code.as_pointer())
_ARRAY = types.Array


def _compiles(function: Any, result: Any, *parameters: Any) -> Callable[[Any], None]:
    """The decorated function gets LLVM's builder, and the arguments converted to ``parameters``."""
    is_ours = function.__module__ == lanes.__name__

    @templates.infer_global(function)
    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, given: Any, _: Any) -> Any:
            if not (is_ours or any(isinstance(kind, _Vector) for kind in given)):
                return None
            kinds = zip(given, parameters, strict=True)
            return templates.signature(
                result, *(has if wanted is _ARRAY else wanted for has, wanted in kinds)
            )

    def register(code: Any) -> None:
        def lowered(context: Any, builder: Any, call: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value) if wanted is _ARRAY else value
                for kind, wanted, value in zip(call.args, parameters, values, strict=True)
            ]
            found = code(builder, *arguments)
            return context.get_dummy_value() if result is types.none else found

        extending.lower_builtin(function, *parameters)(lowered)

    return register


def _shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(order))(list(order)))


def _everywhere(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _shuffled(builder, one, one, [0] * WIDTH)


def _call(name: str, result: Any, builder: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _built_in(name: str) -> Callable[..., Any]:
    return functools.partial(_call, f"llvm.{name}.v{WIDTH}f64", _FLOATS.code)


def _pointer(builder: Any, array: Any, start: Any, count: int = WIDTH) -> Any:
    """To ``count`` entries of an array."""
    kind = ir.VectorType(array.data.type.pointee, count)
    return builder.bitcast(builder.gep(array.data, [start]), kind.as_pointer())


def _spread(context: Any, builder: Any, given: Any, kind: Any, value: Any) -> Any:
    entry = types.float64 if kind == _FLOATS else types.uint64
    return _everywhere(builder, context.cast(builder, value, given, entry))


def _to_floats(context: Any, builder: Any, given: Any, kind: Any, value: Any) -> Any:
    return builder.uitofp(value, kind.code)


extending.lower_cast(types.Number, _Vector)(_spread)
extending.lower_cast(_Vector, _Vector)(_to_floats)

for _function, _result, _operands, _code in (
    (operator.add, _FLOATS, _FLOATS, ir.IRBuilder.fadd),
    (operator.sub, _FLOATS, _FLOATS, ir.IRBuilder.fsub),
    (operator.mul, _FLOATS, _FLOATS, ir.IRBuilder.fmul),
    (operator.truediv, _FLOATS, _FLOATS, ir.IRBuilder.fdiv),
    (operator.lt, _BOOLS, _FLOATS, lambda builder, a, b: builder.fcmp_ordered("<", a, b)),
    (operator.ge, _BOOLS, _FLOATS, lambda builder, a, b: builder.fcmp_ordered(">=", a, b)),
    (operator.rshift, _WORDS, _WORDS, ir.IRBuilder.lshr),
    (operator.xor, _WORDS, _WORDS, ir.IRBuilder.xor),
):
    _compiles(_function, _result, _operands, _operands)(_code)

_compiles(abs, _FLOATS, _FLOATS)(_built_in("fabs"))
_compiles(lanes.sqrt, _FLOATS, _FLOATS)(_built_in("sqrt"))
_compiles(lanes.fused, _FLOATS, _FLOATS, _FLOATS, _FLOATS)(_built_in("fmuladd"))
_compiles(lanes.full, _FLOATS, _FLOATS)(lambda builder, values: values)
_compiles(lanes.where, _FLOATS, _BOOLS, _FLOATS, _FLOATS)(ir.IRBuilder.select)
_compiles(lanes.bits, types.uint8, _BOOLS)(lambda builder, held: builder.bitcast(held, _BYTE))
_compiles(lanes.lowest_bit, types.uint64, types.uint64)(
    lambda builder, word: builder.cttz(word, cgutils.false_bit)
)
_compiles(operator.getitem, _FLOATS, _BLOCK, types.intp)(
    lambda builder, block, t: builder.load(builder.gep(block, [t]))
)
_compiles(operator.setitem, types.none, _BLOCK, types.intp, _FLOATS)(
    lambda builder, block, t, values: builder.store(values, builder.gep(block, [t]))
)


@_compiles(lanes.delayed, types.UniTuple(_FLOATS, WIDTH), _FLOATS, _FLOATS)
def _delayed(builder: Any, before: Any, values: Any) -> Any:
    orders = (range(WIDTH - k, 2 * WIDTH - k) for k in range(WIDTH))
    return cgutils.pack_array(builder, [_shuffled(builder, before, values, k) for k in orders])


def _load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_pointer(builder, array, start), align=8)


_compiles(lanes.load, _FLOATS, _ARRAY, types.intp)(_load)
_compiles(lanes.load_words, _WORDS, _ARRAY, types.intp)(_load)
_compiles(lanes.store, types.none, _ARRAY, types.intp, _FLOATS)(
    lambda builder, array, start, values: builder.store(values, _pointer(builder, array, start), 8)
)


@_compiles(lanes.pairs, types.UniTuple(_FLOATS, 2), _ARRAY, _ARRAY, types.intp, types.intp)
def _pairs(builder: Any, table: Any, words: Any, start: Any, mask: Any) -> Any:
    """Each pair is one load, which beats the CPU's own instructions for gathering."""
    found = []
    for lane in range(WIDTH):
        word = builder.load(builder.gep(words.data, [builder.add(start, _WORD(lane))]))
        found.append(builder.load(_pointer(builder, table, builder.and_(word, mask), 2), align=8))
    halves = []
    for parts in (found[::2], found[1::2]):
        while len(parts) > 1:
            joined = range(2 * parts[0].type.count)
            parts = [
                _shuffled(builder, *two, joined)
                for two in zip(parts[::2], parts[1::2], strict=True)
            ]
        halves += parts
    return cgutils.pack_array(builder, _exchanged(builder, halves[0], halves[1], 1))


def _exchanged(builder: Any, a: Any, b: Any, size: int) -> tuple[Any, Any]:
    """The second of every two runs of ``size`` in ``a`` changes places with the first in ``b``."""
    order = [lane + WIDTH - size if lane & size else lane for lane in range(WIDTH)]
    return _shuffled(builder, a, b, order), _shuffled(builder, a, b, [k + size for k in order])


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    for size in (1, 2, 4):
        for k in (k for k in range(WIDTH) if not k & size):
            rows[k], rows[k + size] = _exchanged(builder, rows[k], rows[k + size], size)
    return rows


def _places(builder: Any, paths: Any, first: Any, start: Any) -> list[Any]:
    """Where each path's part of a block lies."""
    last = builder.sub(builder.extract_value(paths.shape, 0), _WORD(1))
    stride, places = builder.extract_value(paths.strides, 0), []
    if paths.data.type.pointee != _BYTE:
        stride = builder.ashr(stride, _WORD(3))
    for lane in range(WIDTH):
        path = _call("llvm.smin.i64", _WORD, builder, builder.add(first, _WORD(lane)), last)
        places.append(_pointer(builder, paths, builder.add(builder.mul(path, stride), start)))
    return places


def _cases(builder: Any, paths: Any, start: Any) -> Iterator[tuple[int, Any]]:
    """A branch for each kind of block, with how many lanes matter and a mask of its rows.

    They are a whole block of a lone path, any other whole block, and the end of the paths.
    """
    reps, n = cgutils.unpack_tuple(builder, paths.shape)
    left, every = builder.sub(n, start), _BOOLS.code([1] * WIDTH)
    with builder.if_else(builder.icmp_signed(">=", left, _WORD(WIDTH)), True) as (whole, end):
        with whole, builder.if_else(builder.icmp_signed("==", reps, _WORD(1))) as (lone, several):
            with lone:
                yield 1, every
            with several:
                yield WIDTH, every
        with end:
            steps = _WORDS.code(list(range(WIDTH)))
            yield WIDTH, builder.icmp_signed("<", steps, _everywhere(builder, left))


@_compiles(lanes.read, _BLOCK, _ARRAY, types.intp, types.intp)
def _read(builder: Any, paths: Any, first: Any, start: Any) -> Any:
    with builder.goto_entry_block():
        block = builder.alloca(ir.ArrayType(_FLOATS.code, WIDTH))
    block, places = builder.bitcast(block, _BLOCK.code), _places(builder, paths, first, start)
    load = functools.partial(_call, f"llvm.masked.load.v{WIDTH}f64.p0", _FLOATS.code, builder)
    for used, mask in _cases(builder, paths, start):
        rows = [load(place, _INDEX(8), mask, _FLOATS.code(None)) for place in places[:used]]
        for t, row in enumerate(_transposed(builder, rows * (WIDTH // used))):
            builder.store(row, builder.gep(block, [_WORD(t)]))
    return block


@_compiles(lanes.write, types.none, _BLOCK, _FLOATS, _ARRAY, types.intp, types.intp)
def _write(builder: Any, block: Any, threshold: Any, out: Any, first: Any, start: Any) -> None:
    steps = [builder.load(builder.gep(block, [_WORD(t)])) for t in range(WIDTH)]
    places, of_bools = _places(builder, out, first, start), out.data.type.pointee == _BYTE
    name = f"llvm.masked.store.v{WIDTH}{'i8' if of_bools else 'f64'}.p0"
    for used, mask in _cases(builder, out, start):
        rows = _above(builder, steps, threshold) if of_bools else _transposed(builder, steps[:])
        for row, place in zip(rows[:used], places, strict=False):
            _call(name, ir.VoidType(), builder, row, place, _INDEX(1), mask)


def _above(builder: Any, steps: list[Any], threshold: Any) -> list[Any]:
    """For each path, eight bools. They are gathered in one word, so nothing is transposed."""
    words = _WORDS.code(None)
    for t, values in enumerate(steps):
        marked = builder.or_(words, _WORDS.code([1 << 8 * t] * WIDTH))
        words = builder.select(builder.fcmp_ordered(">", values, threshold), marked, words)
    paths = (builder.extract_element(words, _INDEX(lane)) for lane in range(WIDTH))
    return [builder.bitcast(word, ir.VectorType(_BYTE, WIDTH)) for word in paths]
