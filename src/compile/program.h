// A compiled program: steps in the order that they run, over buffers whose places are decided.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compile/kernel.h"
#include "ir/ir.h"

namespace berth {

// result += lhs * rhs at every point of `extents`, from a result of zeros or from Step::update. Reads lhs and rhs, and
// writes the result, whose index is zero along the axes that are summed.
struct Contraction {
  ElementType type;
  Dims extents;
  AffineIndex lhs;
  AffineIndex rhs;
  AffineIndex result;

  // A number of elements, computed by the program, that is added to the index of lhs or of rhs.
  struct Displacement {
    BufferId buffer;
    ElementType type;
  };
  std::array<std::optional<Displacement>, 2> displacements;
};

// An op that is run whole, on dense operands: scan, argsort, cholesky and the like.
struct Primitive {
  OpKind op;
  Attributes attributes;
  std::vector<Type> operand_types;
  std::vector<Type> result_types;
};

// Copies the one buffer that it reads to the one that it writes.
struct Copy {};

struct Program;
struct Step;

struct Block {
  std::vector<Step> steps;
  std::vector<BufferId> results;
};

// Reads the initial value of each carry, and writes its final one.
struct Loop {
  // A carry that alternates between two places, so that the body can read the old value while it writes the new one.
  // The loop points the two bases at `home` and `spare`, swaps them after each round, and ends with the value at home.
  struct Swap {
    int current_base;
    int next_base;
    BufferId home;
    BufferId spare;
  };

  std::vector<BufferId> carries;  // As the condition and the body read them.
  Block condition;                // Its one result is a bool.
  Block body;
  std::vector<Swap> swaps;
};

// Reads an i32 and runs that block, or the last one if there is no such block.
struct Branch {
  std::vector<Block> blocks;
};

// Runs a small program once for each point of `counts`, in any order, on windows of the step's buffers: those that it
// reads are the program's parameters, and those that it writes are its results.
struct Blockwise {
  Dims counts;
  std::vector<Dims> strides;  // For each window, reads first: how many bytes it moves along each axis of `counts`.
  // A second one is for the shorter blocks at the end of the last axis.
  std::vector<std::shared_ptr<const Program>> bodies;
};

struct Step {
  std::variant<Kernel, Contraction, Primitive, Copy, Loop, Branch, Blockwise> work;
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  // For a step that writes part of a buffer, or adds to it, and so needs it to start out as another one.
  struct Update {
    BufferId before;
    BufferId after;
  };
  std::optional<Update> update;
  std::vector<Location> sources;
};

// Sets what a kernel's step reads and writes from its nodes.
void ListBuffers(Step& step);

// The blocks of a loop or a branch.
std::vector<const Block*> BlocksOf(const Step& step);

// An address, as an offset from one of the pointers that a run keeps in a table.
struct Place {
  int base = 0;
  int64_t offset = 0;

  bool operator==(const Place&) const = default;
};

struct ProgramBuffer {
  int64_t size = 0;
  Place place;
};

struct Program {
  struct Parameter {
    BufferId buffer;
    bool is_donated = false;
    bool is_overwritten = false;  // Only a donated parameter can be.
  };
  struct Constant {
    BufferId buffer;
    Literal value;
  };

  // The table of bases holds the arena, then the parameters, the results, the constants and the loops' swaps.
  static constexpr int kArenaBase = 0;
  int ParameterBase(size_t i) const { return static_cast<int>(1 + i); }
  int ResultBase(size_t i) const { return ParameterBase(parameters.size() + i); }
  int ConstantBase(size_t i) const { return ResultBase(main.results.size() + i); }

  std::string name;
  // The signature as callers see it.
  std::vector<Type> parameter_types;
  std::vector<Type> result_types;

  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
  std::vector<ProgramBuffer> buffers;
  Block main;
  // For each result, the donated parameter whose memory it takes over.
  std::vector<std::optional<int>> result_donors;
  int64_t arena_size = 0;
  int base_count = 0;
  bool flushes_subnormals = false;
};

// The kind of the first step and the lines that the steps came from, such as "kernel model.py:12,14".
std::string NameOf(std::span<const Step> steps);
// Its sizes and what it computes.
std::string Describe(const Step& step, const Program& program);

}  // namespace berth
