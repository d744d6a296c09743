"""Checks how deeply each BPF program nests its calls, and how much stack it uses.

The kernel allows 8 frames and 512 bytes. The limits here are lower, which leaves room for a new
feature and for another release of clang. Frames add up as in check_max_stack_depth() of Linux 6.1:
a callback counts as a call, and so does a call in a branch that a load-time constant turns off.
"""
import argparse
import struct
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Iterator, NamedTuple

from elftools.elf.elffile import ELFFile  # type: ignore[import]

MAX_FRAMES = 6
MAX_BYTES = 384
FRAME_ALIGNMENT = 32

# From linux/bpf.h.
INSTRUCTION = struct.Struct("<BBhi")
CLASS_MASK, LD, LDX, ST, STX, ALU, ALU64 = 0x07, 0x00, 0x01, 0x02, 0x03, 0x04, 0x07
ADD_IMMEDIATE, LOAD_64, CALL, MOVE_REGISTER = 0x07, 0x18, 0x85, 0xbf
PSEUDO_CALL = 1
FRAME_POINTER = 10


class Instruction(NamedTuple):
    opcode: int
    destination: int
    source: int
    offset: int
    immediate: int


class Place(NamedTuple):
    section: int
    offset: int


@dataclass(eq=False)
class Function:
    name: str
    is_program: bool
    code: list[Instruction]
    callees: list["Function"] = field(default_factory=list)

    @cached_property
    def frame_bytes(self) -> int:
        used = max([1, *(-offset for offset in stack_offsets(self.code))])
        return (used + FRAME_ALIGNMENT - 1) // FRAME_ALIGNMENT * FRAME_ALIGNMENT

    @cached_property
    def deepest_chain(self) -> list["Function"]:
        chains = ([self, *callee.deepest_chain] for callee in self.callees)
        return max(chains, key=len, default=[self])

    @cached_property
    def largest_chain(self) -> list["Function"]:
        chains = ([self, *callee.largest_chain] for callee in self.callees)
        return max(chains, key=bytes_of, default=[self])


def bytes_of(chain: list[Function]) -> int:
    return sum(function.frame_bytes for function in chain)


def decode(code: bytes) -> list[Instruction]:
    return [Instruction(opcode, registers & 0xf, registers >> 4, offset, immediate)
            for opcode, registers, offset, immediate in INSTRUCTION.iter_unpack(code)]


def stack_offsets(code: list[Instruction]) -> Iterator[int]:
    """The offsets from the frame pointer that the code reads, writes or takes the address of."""
    frame_pointers = {FRAME_POINTER}
    for opcode, destination, source, offset, immediate in code:
        kind = opcode & CLASS_MASK
        if kind in (LDX, ST, STX) and (source if kind == LDX else destination) in frame_pointers:
            yield offset
        if opcode == ADD_IMMEDIATE and destination in frame_pointers:
            yield immediate
        if opcode == MOVE_REGISTER and source in frame_pointers:
            frame_pointers.add(destination)
        elif kind in (LD, LDX, ALU, ALU64):
            frame_pointers.discard(destination)


def target_of(instruction: Instruction, place: Place, symbol: Place | None) -> Place | None:
    """What the instruction calls or takes the address of. symbol is that of its relocation."""
    if instruction.opcode == CALL and instruction.source == PSEUDO_CALL:
        section, base = symbol or place
        return Place(section, base + (instruction.immediate + 1) * INSTRUCTION.size)
    if instruction.opcode == LOAD_64 and symbol:
        return Place(symbol.section, symbol.offset + instruction.immediate)
    return None


def read_programs(path: Path) -> list[Function]:
    functions: dict[Place, Function] = {}
    with path.open("rb") as file:
        elf = ELFFile(file)
        sections = list(elf.iter_sections())
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        places = [Place(symbol["st_shndx"], symbol["st_value"]) for symbol in symbols]
        for symbol, place in zip(symbols, places):
            if symbol["st_info"]["type"] == "STT_FUNC":
                section = sections[place.section]
                code = section.data()[place.offset:place.offset + symbol["st_size"]]
                functions[place] = Function(symbol.name, section.name != ".text", decode(code))
        code_sections = {place.section for place in functions}
        relocations = {Place(table["sh_info"], entry["r_offset"]): places[entry["r_info_sym"]]
                       for table in sections
                       if table["sh_type"] == "SHT_REL" and table["sh_info"] in code_sections
                       for entry in table.iter_relocations()}
    for start, function in functions.items():
        for index, instruction in enumerate(function.code):
            place = Place(start.section, start.offset + index * INSTRUCTION.size)
            target = target_of(instruction, place, relocations.get(place))
            if target and target in functions:
                function.callees.append(functions[target])
    return [function for function in functions.values() if function.is_program]


def describe(chain: list[Function]) -> str:
    return " > ".join(f"{function.name} ({function.frame_bytes})" for function in chain)


def problems_of(program: Function) -> Iterator[str]:
    deepest, largest = program.deepest_chain, program.largest_chain
    if len(deepest) > MAX_FRAMES:
        yield f"{len(deepest)} frames, and the limit is {MAX_FRAMES}: {describe(deepest)}"
    if bytes_of(largest) > MAX_BYTES:
        yield f"{bytes_of(largest)} bytes, and the limit is {MAX_BYTES}: {describe(largest)}"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="print the figures of every program")
    parser.add_argument("objects", nargs="+", type=Path, help="compiled BPF objects")
    options = parser.parse_args(arguments)
    problems = []
    for path in options.objects:
        for program in read_programs(path):
            if options.all:
                print(f"{path}: {len(program.deepest_chain)} frames, "
                      f"{bytes_of(program.largest_chain)} bytes: {describe(program.largest_chain)}")
            problems += [f"{path}: {problem}" for problem in problems_of(program)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
