#include "cli/check/test_case.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/error.h"
#include "compile/flatten.h"
#include "compile/shape_dependence.h"
#include "ir/verifier.h"

namespace berth::cli {
namespace {

using enum OpKind;

// The name of an op, or what a custom call calls.
std::string_view TargetOf(const Op& op) {
  return op.kind == kCustomCall ? std::string_view(op.attributes.String("call_target_name")) : op.name();
}

int64_t IntOr(const Attributes& attributes, std::string_view name, int64_t otherwise) {
  return attributes.Find(name) == nullptr ? otherwise : attributes.Int(name);
}

// The defaults are those of the reference interpreter, where a custom call has wider ones than the op of its name.
Tolerance ToleranceOf(const Op& op) {
  const std::string_view name = TargetOf(op);
  const Attributes& attributes = op.attributes;
  if (name == "check.expect_eq" || name == "check.expect_eq_const" || name == "check.expect_serialized_eq") {
    return Exactly{};
  }
  if (name == "check.eq") return WithinDistance{1e-4};
  if (name == "check.expect_almost_eq" || name == "check.expect_almost_eq_const") {
    if (op.kind == kCustomCall) return WithinDistance{1e-3};
    return WithinDistance{attributes.Find("tolerance") == nullptr ? 1e-4 : attributes.Float("tolerance")};
  }
  if (name != "check.expect_close") throw Unimplemented("there is no check named '{}'", name);
  if (op.kind == kCustomCall) return WithinUlps{0, 3};
  return WithinUlps{static_cast<uint64_t>(IntOr(attributes, "min_ulp_difference", 0)),
                    static_cast<uint64_t>(IntOr(attributes, "max_ulp_difference", 1))};
}

// The functions in a list of them, or in a list of lists.
void AddNames(const Attribute* attribute, std::deque<std::string>& names) {
  if (attribute == nullptr) return;
  if (const auto* name = attribute->As<std::string>()) names.push_back(*name);
  if (const auto* list = attribute->As<Attribute::List>()) {
    for (const Attribute& item : *list) AddNames(&item, names);
  }
}

std::deque<std::string> FunctionsIn(const Op& op, std::string_view attribute) {
  std::deque<std::string> names;
  AddNames(op.attributes.Find(attribute), names);
  return names;
}

const Literal* ConstantOf(const Value* value) {
  const Op* producer = value->producer;
  return producer != nullptr && producer->kind == kConstant ? &producer->attributes.Tensor("value") : nullptr;
}

// Copies the entry function with its calls inlined, and stands in for the reference interpreter: it takes the checks,
// probes and feeds out, and leaves the ops that any program may have.
class Flattener {
 public:
  Flattener(const Module& module, std::vector<Expectation>& expectations, RunInParallel run, int depth = 0)
      : module_(module), expectations_(expectations), run_(run), depth_(depth) {}

  Function Run(const Function& function) {
    for (const Value* argument : function.body.arguments) flat_.AddArgument(flat_.body, argument->type);
    const Values returned = Inline(function, flat_.body.arguments);
    flat_.body.results.insert(flat_.body.results.end(), returned.begin(), returned.end());
    return std::move(flat_);
  }

 private:
  // What each value of one call of a function has become, by id.
  using Copies = std::vector<Value*>;

  static Values Copied(const Values& values, const Copies& copies) {
    Values copied;
    for (const Value* value : values) copied.push_back(copies[value->id]);
    return copied;
  }

  static void Bind(const Values& values, const Values& copied, Copies& copies) {
    if (TypesOf(values) != TypesOf(copied)) {
      throw InvalidArgument("expected {}, got {}", Type::Tuple(TypesOf(values)), Type::Tuple(TypesOf(copied)));
    }
    for (size_t i = 0; i < values.size(); ++i) copies[values[i]->id] = copied[i];
  }

  Values Inline(const Function& function, const Values& arguments) {
    // The verifier does not follow the functions that the interpreter's ops name.
    if (++depth_ > kMaxNesting) throw InvalidArgument("@{} runs itself", function.name);
    Copies copies(function.value_count());
    Bind(function.body.arguments, arguments, copies);
    for (const Op* op : function.body.ops) Bind(op->results, Interpret(*op, copies), copies);
    --depth_;
    return Copied(function.body.results, copies);
  }

  Values Interpret(const Op& op, Copies& copies) {
    Values operands = Copied(op.operands, copies);
    if (op.kind == kCall) return Inline(module_.function(op.attributes.String("callee")), operands);
    if (op.kind == kInfeed) return Infeed(operands[0]);
    if (op.kind == kOutfeed) {
      for (size_t i = 0; i + 1 < operands.size(); ++i) AddResult(operands[i]);
      return {operands.back()};
    }
    if (op.name() == "interpreter.run_parallel") return RunProgram(op, operands);
    if (op.name() == "interpreter.print") return {};
    if (op.name() == "interpreter.probe" && operands.size() == 1) {
      probes_[op.attributes.String("probe_id")].push_back(operands[0]);
      return operands;
    }
    if (TargetOf(op).starts_with("check.")) return Check(op, operands);
    return Copy(op, flat_.body, copies);
  }

  Values Copy(const Op& op, Region& into, Copies& copies) {
    if (TargetOf(op).starts_with("check.") || op.name().starts_with("interpreter.")) {
      throw Unimplemented("{}: {} is inside a loop, a branch or another op's body", ToString(op.location), TargetOf(op))
          .WithAdvice("Return the value from there, and check it afterwards.");
    }
    Op* copy = flat_.NewOp(op.kind, Copied(op.operands, copies), TypesOf(op.results), op.attributes, op.location);
    for (const Region& region : op.regions) {
      Region& inner = copy->regions.emplace_back();
      for (const Value* argument : region.arguments) copies[argument->id] = flat_.AddArgument(inner, argument->type);
      for (const Op* inner_op : region.ops) Bind(inner_op->results, Copy(*inner_op, inner, copies), copies);
      inner.results = Copied(region.results, copies);
    }
    into.ops.push_back(copy);
    return copy->results;
  }

  Values RunProgram(const Op& op, const Values& operands) {
    const std::deque<std::string> programs = FunctionsIn(op, "programs");
    if (programs.empty()) throw InvalidArgument("{}: there must be a program", ToString(op.location));
    if (programs.size() > 1) return RunPrograms(op, programs, operands);
    infeed_ = FunctionsIn(op, "infeed");
    return Inline(module_.function(programs[0]), operands);
  }

  Module WithEntry(Function function) const {
    Module module = {.name = module_.name, .meshes = module_.meshes};
    for (const auto& [name, other] : module_.functions) module.functions[name] = CopyOf(other);
    function.name = "main";
    module.functions.insert_or_assign("main", std::move(function));
    return module;
  }

  // `programs` lists a row of partitions for each replica. Their operands are computed first, by a run of their own.
  Values RunPrograms(const Op& op, const std::deque<std::string>& programs, const Values& operands) {
    const int64_t replicas = std::ssize(*op.attributes.Find("programs")->As<Attribute::List>());
    const Grid grid = {replicas, std::ssize(programs) / replicas};
    if (grid.size() != std::ssize(programs) || !flat_.body.arguments.empty()) {
      throw InvalidArgument("{}: the programs must be in rows of one length, and be run from @main",
                            ToString(op.location));
    }
    grid.Check();
    Function so_far;
    Region body = flat_.body;
    body.results = operands;
    so_far.body = Copier(flat_, so_far).CopyRegion(body);
    std::vector<Module> modules;
    modules.push_back(WithEntry(std::move(so_far)));
    const std::vector<Literal> arguments = run_(std::exchange(modules, {}), Grid(), {});

    for (const std::string& name : programs) {
      std::vector<Expectation> expectations;
      Flattener flattener(module_, expectations, run_, depth_);
      modules.push_back(WithEntry(flattener.Run(module_.function(name))));
      if (!expectations.empty()) {
        throw Unimplemented("{}: a check is inside one of several programs", expectations[0].source)
            .WithAdvice("Return the value from there, and check it afterwards.");
      }
    }
    Values results;
    for (const Literal& literal : run_(std::move(modules), grid, arguments)) {
      if (results.size() < op.results.size() && !op.results[results.size()]->type.is_tensor()) {
        flat_.body.ops.push_back(flat_.NewOp(kCreateToken, {}, {&op.results[results.size()]->type, 1}));
      } else {
        flat_.body.ops.push_back(flat_.NewOp(kConstant, {}, {&literal.type(), 1}, {{"value", literal}}));
      }
      results.push_back(flat_.body.ops.back()->result());
    }
    return results;
  }

  Values Infeed(Value* token) {
    if (infeed_.empty()) {
      throw InvalidArgument("the infeed is empty")
          .WithAdvice("List a function for each read in run_parallel's infeed.");
    }
    const Function& source = module_.function(infeed_.front());
    infeed_.pop_front();
    Values results = Inline(source, {});
    results.push_back(token);
    return results;
  }

  Value* Probed(const Op& check) {
    const std::string& id = check.attributes.String("probe_id");
    const int64_t iteration = IntOr(check.attributes, "iteration", 0);
    if (iteration < 0 || iteration >= std::ssize(probes_[id])) {
      throw NotFound("the probe '{}' has no iteration {}", id, iteration).WithAdvice("Put the probe before the check.");
    }
    return probes_[id][iteration];
  }

  size_t AddResult(Value* value) {
    if (!value->type.is_tensor()) throw InvalidArgument("only tensors can be compared, got {}", value->type);
    flat_.body.results.push_back(value);
    return flat_.body.results.size() - 1;
  }

  Values Check(const Op& op, Values compared) {
    Expectation expectation{.source = fmt::format("{}: {}", ToString(op.location), TargetOf(op))};
    try {
      expectation.tolerance = ToleranceOf(op);
      if (TargetOf(op) == "check.expect_serialized_eq") compared.push_back(Probed(op));
      const size_t count = TargetOf(op).ends_with("_const") ? 1 : 2;
      if (compared.size() != count) throw InvalidArgument("the check has the wrong number of operands");
      // Files give the expected value on either side. It is compared as written, without a trip through the device.
      if (ConstantOf(compared.front()) != nullptr && ConstantOf(compared.back()) == nullptr) {
        std::swap(compared.front(), compared.back());
      }
      expectation.actual = AddResult(compared[0]);
      if (const Literal* written = count == 1 ? &op.attributes.Tensor("value") : ConstantOf(compared[1])) {
        expectation.expected = *written;
      } else {
        expectation.expected = AddResult(compared[1]);
      }
    } catch (const Error& error) {
      throw error.WithContext(expectation.source);
    }
    expectations_.push_back(std::move(expectation));
    if (op.results.empty()) return {};

    // check.eq says whether it held, and one that does not fails the file anyway.
    const Literal held({}, Scalar::FromInt(ElementType::kBool, 1));
    flat_.body.ops.push_back(flat_.NewOp(kConstant, {}, {&held.type(), 1}, {{"value", held}}));
    return flat_.body.ops.back()->results;
  }

  const Module& module_;
  std::vector<Expectation>& expectations_;
  RunInParallel run_;
  Function flat_;
  std::deque<std::string> infeed_;
  std::map<std::string, Values> probes_;
  int depth_;
};

std::vector<Literal> HoistConstants(const Module& module, Function& function) {
  const std::vector<bool> decides_shapes = FindValuesThatDecideShapes(module, function);
  std::vector<Literal> arguments;
  std::vector<Op*> remaining;
  for (Op* op : function.body.ops) {
    if (op->kind != kConstant || decides_shapes[op->result()->id]) {
      remaining.push_back(op);
      continue;
    }
    Value* argument = op->result();
    argument->producer = nullptr;
    argument->index = static_cast<int>(arguments.size());
    function.body.arguments.push_back(argument);
    arguments.push_back(op->attributes.Tensor("value"));
  }
  function.body.ops = std::move(remaining);
  return arguments;
}

}  // namespace

TestCase MakeTestCase(Module module, RunInParallel run) {
  const Function& entry = module.entry();
  if (!entry.body.arguments.empty()) {
    throw InvalidArgument("@{} takes arguments, and a self-checking file has its inputs as constants", entry.name)
        .WithAdvice("Use `berth run` with --input for this file.");
  }
  TestCase test;
  Function flat = Flattener(module, test.expectations, run).Run(entry);
  test.arguments = HoistConstants(module, flat);
  flat.name = "main";
  module.functions.insert_or_assign("main", std::move(flat));
  test.module = std::move(module);
  return test;
}

}  // namespace berth::cli
