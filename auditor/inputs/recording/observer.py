"""Observe one program in one process: set the breakpoints, and read its state whenever a thread stops at one."""

import copy
import os
import re
import signal
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from auditor.config.variables import parse_variables
from auditor.elf.image import ElfError
from auditor.inputs.recording import procfs, ptrace
from auditor.inputs.recording.breakpoints import Breakpoints
from auditor.inputs.recording.events import Dlopen, Execution
from auditor.inputs.recording.holding import Holder, MappedFile, absolute
from auditor.inputs.recording.journal import Journal, Loaded
from auditor.inputs.recording.memory import pointers, string, word
from auditor.inputs.recording.new_threads import words_around_start
from auditor.inputs.recording.processors import Processor
from auditor.inputs.recording.rdebug import RT_ADD, RT_CONSISTENT, RT_DELETE, RDebug, address_of
from auditor.inputs.recording.stack import CodeMap, stack_words
from auditor.model.scenario import SetVariable

VariableFilter = Callable[[Mapping[str, str]], dict[str, str]]

_NOTIFIER = "_dl_debug_state"
"""The empty function that the loader calls before and after it changes its list."""
_LOADING_FUNCTIONS = ("dlopen", "dlclose", "dlmopen")
_PR_SET_DUMPABLE = 4
_C_LIBRARY = re.compile(r"lib(c|dl)(\.so|-2\.)")
_VDSO = ("linux-vdso", "linux-gate")
_LOADER_VARIABLES = {"--library-path": "LD_LIBRARY_PATH", "--preload": "LD_PRELOAD"}
_LOADER_OPTIONS_WITH_VALUES = (*_LOADER_VARIABLES, "--argv0", "--audit", "--inhibit-rpath", "--glibc-hwcaps-")
_OTHER_NAMESPACE = "It loads files into another namespace, with dlmopen or as an audit module. Those are not audited."


class Tools(Struct, frozen=True):
    """What the observers of one run share."""

    processor: Processor
    relevant: VariableFilter
    holder: Holder
    is_privileged: bool
    """Whether the tracer may read any process, even one that forbids it."""


class Observer:
    """Each public method takes a stopped thread. What cannot be read is noted as unseen, and the process goes on."""

    def __init__(self, tools: Tools, pid: int) -> None:
        self.execution = Execution(name=f"process {pid}")
        self._tools = tools
        self._memory = procfs.Memory(pid)
        self._breakpoints = Breakpoints(tools.processor, self._memory)
        self._journal = Journal()
        self._list_address = 0
        """Of ``r_debug``. A static program has none."""
        self._rtld_global = 0
        self._is_musl = False
        self._state: int | None = None
        """The last that the loader announced."""
        self._link_maps: list[int] = []
        self._may_have_shrunk = True
        self._program_bias = 0
        self._loader: MappedFile | None = None
        self._libc: MappedFile | None = None
        self._environ = 0
        self._env: dict[str, str] = {}
        self._initial_strings = range(0)
        """The part of the stack where the kernel put the arguments and variables."""
        self._blocked_at_exec = 0
        self._last_fault = 0
        self._code_map: tuple[dict[int, Loaded], CodeMap] = {}, CodeMap(())
        """With the files that it was made for."""

    def forked(self, pid: int) -> "Observer":
        child = copy.copy(self)
        child.execution = replace(self.execution, is_fork=True, has_loaded=False, status=None, unseen=[])
        child.execution.parent, child.execution.threads_at_fork = self.execution, self.execution.thread_starters
        child._memory = procfs.Memory(pid)
        child._breakpoints = Breakpoints(self._tools.processor, child._memory)
        child._breakpoints.inherit(self._breakpoints)
        child._journal, child._link_maps, child._may_have_shrunk = self._journal.forked(), list(self._link_maps), True
        return child

    def at_exec(self, tid: int) -> None:
        with self._reading(tid):
            arguments = procfs.arguments(tid)
            self.execution.name = os.path.basename(arguments[0]) or self.execution.name
            self._begin(tid, arguments)

    def at_trap(self, tid: int) -> bool:
        """Whether a SIGTRAP came from a breakpoint. If so, the thread is ready to go on."""
        processor = self._tools.processor
        if not self._breakpoints.by_address or ptrace.signal_code(tid) <= 0:
            return False
        registers = ptrace.Registers(tid)
        hit = self._breakpoints.by_address.get(registers[processor.program_counter] - processor.trap_advance)
        if not hit:
            return False
        registers[processor.program_counter] = hit.resume_at
        with self._reading(tid):
            if hit.function == _NOTIFIER:
                self._on_notice(tid)
            else:
                self._on_call(tid, hit.function, registers)
        return True

    def at_fault(self, tid: int, number: int) -> None:
        """A handler such as Python's faulthandler raises its signal again, and the first stack is the telling one."""
        if number != self._last_fault or ptrace.signal_code(tid) > 0:
            self._last_fault = number
            self.execution.last_fault = self._files_on_stack(tid)

    def at_new_thread(self, tid: int) -> None:
        """``tid`` is the thread that starts it."""
        self._memory.tid = tid
        registers = ptrace.Registers(tid)
        arguments = [registers[each] for each in self._tools.processor.arguments]
        self.execution.thread_starters |= set(self._files_at(words_around_start(self._memory.read, arguments)))

    def _files_on_stack(self, tid: int) -> tuple[str, ...]:
        self._memory.tid = tid
        processor, registers = self._tools.processor, ptrace.Registers(tid)
        in_registers = registers[processor.program_counter], registers[processor.return_address]
        on_stack = stack_words(self._memory.read, registers[processor.stack_pointer])
        return self._files_at(chain(in_registers, on_stack))

    def _files_at(self, addresses: Iterable[int]) -> tuple[str, ...]:
        if self._code_map[0] != (loaded := self._journal.loaded):
            self._code_map = (
                dict(loaded),
                CodeMap((each.file.real, each.bias, each.file.held.segments) for each in loaded.values()),
            )
        return self._code_map[1].files_at(addresses)

    def at_exit(self, tid: int) -> None:
        """The last chance to see a load that was cut short, and variables that were set after the last load."""
        with self._reading(tid):
            if not self._list_address:
                self._check_static(tid)
            elif self._state == RT_ADD:
                self._read_list(tid, has_failed=False)
            self._read_environment()

    def lift_breakpoints(self, tid: int) -> None:
        self._memory.tid = tid
        self._breakpoints.lift()

    def close(self) -> None:
        if self.execution.has_loaded or not self.execution.is_fork:
            self.execution.events = self._journal.events()
        self._memory.close()

    def note_unseen(self, sentence: str) -> None:
        if sentence not in self.execution.unseen:
            self.execution.unseen.append(sentence)

    @contextmanager
    def _reading(self, tid: int) -> Iterator[None]:
        self._memory.tid = tid
        try:
            yield
        except Exception as error:  # Whatever the process's memory holds, the command must not be killed for it.
            if not ptrace.is_dying(tid):
                cause = _cause(error)
                self.note_unseen(f"What it loads could not be read from the running process ({cause}).")

    def _begin(self, tid: int, arguments: list[str]) -> None:
        """The kernel has mapped the program and its loader, and neither has run yet."""
        execution, env = self.execution, procfs.initial_environment(tid)
        program = self._tools.holder.hold(tid, "/proc/self/exe")
        program, file = replace(program, name=program.real), program.held.candidate.file
        if (architecture := file.header.architecture).bits != 64:
            self.note_unseen(f"It is built for {architecture}, and only 64-bit processes can be followed.")
            return
        vector = procfs.auxiliary_vector(tid)
        if _lacks_privileges(program, vector):
            self.note_unseen("It is set-uid or set-gid, and ran without those privileges, as a traced program does.")
        if file.interpreter and "LD_TRACE_LOADED_OBJECTS" in env:
            return
        execution.cwd = procfs.working_folder(tid)
        execution.env = self._env = self._tools.relevant(env)
        self._initial_strings = range(vector[procfs.AT_RANDOM], vector[procfs.AT_EXECFN])
        bias = vector[procfs.AT_ENTRY] - file.header.layout.header.row(file.image, 0, "e_entry", "e_type")[0]
        if file.interpreter:
            execution.program = program
            self._watch_loader(tid, self._tools.holder.hold(tid, file.interpreter), vector[procfs.AT_BASE])
        elif not file.symbols.export(_NOTIFIER) or file.is_program:
            execution.program, execution.started = program, True
        elif "LD_TRACE_LOADED_OBJECTS" not in env and (run := _run_by_loader(arguments[1:])):
            with suppress(FileNotFoundError):
                execution.program = self._tools.holder.hold(tid, run[0])
                execution.name, execution.env = os.path.basename(run[0]), execution.env | run[1]
                self._watch_loader(tid, program, bias)

    def _watch_loader(self, tid: int, loader: MappedFile, bias: int) -> None:
        file = loader.held.candidate.file
        notifier, glibc, musl = (address_of(file, bias, name) for name in (_NOTIFIER, "_r_debug", "_dl_debug_addr"))
        if not notifier or not (glibc or musl):
            self.execution.started = True
            self.note_unseen(f"Its loader, {loader.name}, does not tell debuggers what it loads.")
            return
        self._loader, self._list_address, self._is_musl = loader, glibc or musl, not glibc
        self._rtld_global = address_of(file, bias, "_rtld_global")
        self._blocked_at_exec = ptrace.blocked_signals(tid)
        self._breakpoints.add_room(file, bias)
        self._breakpoints.add_to_empty(_NOTIFIER, notifier, file, bias)

    def _watch_c_library(self, loaded: Loaded) -> None:
        """glibc before 2.34 has dlopen in libdl. musl's loader is its C library too."""
        file = loaded.file.held.candidate.file
        if not self._is_musl:
            self._breakpoints.add_room(file, loaded.bias)
        for function in (*_LOADING_FUNCTIONS, "ptrace", *(() if self._tools.is_privileged else ("prctl",))):
            address = address_of(file, loaded.bias, function)
            if address and not self._breakpoints.add(function, address) and function in _LOADING_FUNCTIONS:
                self.note_unseen(f"No breakpoint can be set on {function} in {loaded.file.name}.")
        if environ := address_of(file, loaded.bias, "__environ"):
            self._libc, program = loaded.file, self.execution.program
            # A program that refers to the variable has the copy that is in use.
            self._environ = (
                program and address_of(program.held.candidate.file, self._program_bias, "__environ")
            ) or environ

    @property
    def _list(self) -> RDebug:
        read = self._memory.read
        return RDebug(read, word(read, self._list_address) if self._is_musl else self._list_address)

    def _on_notice(self, tid: int) -> None:
        state, execution = self._list.state, self.execution
        if not execution.started and self._blocked_at_exec >> signal.SIGTRAP - 1 & 1:
            ptrace.block_signals(tid, self._blocked_at_exec)  # The kernel unblocks SIGTRAP when a thread traps.
        if self._state is None and not self._is_musl and state == RT_CONSISTENT:
            # glibc's first notice about the default namespace is RT_ADD, so this one is about another.
            self.note_unseen(_OTHER_NAMESPACE)
            return
        self._state = state
        self._read_global_scope()
        if state != RT_ADD:
            self._read_list(tid, has_failed=state == RT_DELETE)
            self._may_have_shrunk = state == RT_DELETE
            execution.started = True

    def _on_call(self, tid: int, function: str, registers: ptrace.Registers) -> None:
        processor = self._tools.processor
        arguments = [registers[index] for index in processor.arguments]
        if function == "ptrace":
            self.note_unseen("It uses ptrace, which cannot attach to a process that is being recorded.")
        elif function == "prctl":
            if arguments[0] & 0xFFFFFFFF == _PR_SET_DUMPABLE and not arguments[1] & 1:
                # This is the last moment at which the traps can be kept out of its forks.
                self._breakpoints.lift()
                self.note_unseen("It forbids debuggers to read it, so what it loads from then on is not seen.")
        elif function == "dlclose":
            self._journal.end_call(tid)
        elif function == "dlmopen" and arguments.pop(0):
            self.note_unseen(_OTHER_NAMESPACE)
        elif arguments[0] and (name := string(self._memory.read, arguments[0])):
            returns_to = registers[processor.return_address]
            caller = self._journal.file_at(
                word(self._memory.read, returns_to) if processor.returns_by_stack else returns_to
            )
            self._on_dlopen(tid, name, arguments[1] & 0xFFFFFFFF, caller)

    def _on_dlopen(self, tid: int, name: str, flags: int, caller: MappedFile | None) -> None:
        self._read_global_scope()
        self._read_environment()
        call = Dlopen(name=name, flags=flags, caller=caller)
        if "/" in name and "$" not in name:
            try:
                named = self._hold(tid, name)
                call = replace(call, name=named.path, named=named)
            except OSError:
                call = replace(call, name=absolute(tid, name))
        self.execution.has_loaded = True
        self._journal.call(tid, name, call)

    def _read_list(self, tid: int, has_failed: bool) -> None:
        """Files are added at the end, so the whole list is read only after some may have been deleted."""
        journal, files = self._journal, self._list
        if self._may_have_shrunk or not self._link_maps:
            known, self._link_maps = set(self._link_maps), list(files.link_maps())
            new = [each for each in self._link_maps[1:] if each not in known]
            self._program_bias = files.describe(self._link_maps[0])[1] if self._link_maps else 0
            known.difference_update(self._link_maps)
            if gone := [each for each in journal.loaded if each in known]:
                for link_map in gone:
                    self._breakpoints.forget(journal.loaded[link_map].addresses)
                journal.unmapped(tid, gone)
        else:
            new = list(files.link_maps(after=self._link_maps[-1]))
            self._link_maps += new
        added = {link_map: each for link_map in new if (each := self._loaded(tid, *files.describe(link_map)))}
        if not self.execution.started:
            journal.start(added)
            self.execution.libraries += tuple(each.file for each in added.values())
        elif added:
            self.execution.has_loaded = True
            journal.mapped(tid, added, self._libc, has_failed)
        for each in added.values():
            is_loader = self._loader is not None and each.file.held is self._loader.held
            if is_loader if self._is_musl else _C_LIBRARY.match(each.file.held.dynamic.path("DT_SONAME") or ""):
                self._watch_c_library(each)

    def _loaded(self, tid: int, name: str, bias: int) -> Loaded | None:
        if not name or name.startswith(_VDSO):
            return None
        try:
            file = self._hold(tid, name)
            if file.held.is_mapped_at(bias, self._memory.read):
                return Loaded(file, bias)
            cause = "it was replaced while it was being loaded"
        except (OSError, ElfError) as error:
            cause = _cause(error)
        if not ptrace.is_dying(tid):
            self.note_unseen(f"It mapped {name}, which could not be read ({cause}).")
        return None

    def _hold(self, tid: int, name: str) -> MappedFile:
        """Files that have no name in any folder, such as those of memfd_create, can share a path. They get numbers."""
        file = self._tools.holder.hold(tid, name)
        if file.held.status.st_nlink:
            return file
        taken = {each.file.path for each in self._journal.loaded.values() if each.file.held is not file.held}
        paths = (f"{file.path} #{number}" if number > 1 else file.path for number in range(1, len(taken) + 2))
        path = next(each for each in paths if each not in taken)
        return replace(file, path=path, real=path)

    def _read_global_scope(self) -> None:
        if self._journal.promotions:
            scope = None
            with suppress(OSError):
                scope = self._list.global_scope(self._rtld_global) if self._rtld_global else None
            self._journal.promote(scope)

    def _read_environment(self) -> None:
        """The loader does not read its own variables again. Another thread may be changing the rest just now."""
        with suppress(OSError):
            read = cache(self._memory.read)
            entries = pointers(read, self._environ and word(read, self._environ))
            added = (string(read, entry) for entry in entries if entry not in self._initial_strings)
            env = self._tools.relevant(parse_variables(added))
            for name, value in env.items():
                if value != self._env.get(name) and not name.startswith("LD_"):
                    self._journal.add(SetVariable(name=name, value=value))
            self._env = self._env | env

    def _check_static(self, tid: int) -> None:
        """A static program's dlopen cannot be found without symbols, but what it has mapped can."""
        program = self.execution.program
        is_static = program and not program.held.candidate.file.interpreter
        if program and is_static and (others := sorted(procfs.files_with_code(tid) - {program.real})):
            self.note_unseen(f"It is static, so how it loaded {', '.join(others)} could not be followed.")


def _cause(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)


def _lacks_privileges(program: MappedFile, vector: dict[int, int]) -> bool:
    status = program.held.status
    lacks_user = status.st_mode & stat.S_ISUID and vector[procfs.AT_EUID] != status.st_uid
    return bool(lacks_user or (status.st_mode & stat.S_ISGID and vector[procfs.AT_EGID] != status.st_gid))


def _run_by_loader(arguments: list[str]) -> tuple[str, dict[str, str]] | None:
    """From the loader's own command line: the program that it runs, if any, and the variables that its options mean."""
    env, words = {}, iter(arguments)
    for argument in words:
        option, equals, value = argument.partition("=")
        if option.startswith(_LOADER_OPTIONS_WITH_VALUES):
            value = value if equals else next(words, "")
            if option in _LOADER_VARIABLES:
                env[_LOADER_VARIABLES[option]] = value
        elif not argument.startswith("--"):
            return argument, env
        elif argument not in ("--", "--inhibit-cache"):
            break
    return None
