#include "api/ffi/handler.h"

#include <absl/container/inlined_vector.h>

#include <memory>
#include <utility>

#include "api/ffi/services.h"
#include "base/error.h"
#include "runtime/host_functions.h"

namespace berth::ffi {
namespace {

using enum ElementType;

constexpr int kTokenNumber = 17;
// XLA packs the types that are narrower than a byte, which Berth does not, so they are left out.
// clang-format off
constexpr std::pair<ElementType, int> kTypeNumbers[] = {
    {kBool, 1},
    {kI8, 2}, {kI16, 3}, {kI32, 4}, {kI64, 5},
    {kU8, 6}, {kU16, 7}, {kU32, 8}, {kU64, 9},
    {kF8E3M4, 29}, {kF8E4M3, 28}, {kF8E4M3FN, 20}, {kF8E4M3FNUZ, 25}, {kF8E4M3B11FNUZ, 23},
    {kF8E5M2, 19}, {kF8E5M2FNUZ, 24}, {kF8E8M0FNU, 33},
    {kBF16, 16}, {kF16, 10}, {kF32, 11}, {kF64, 12},
    {kC64, 15}, {kC128, 18},
};
// clang-format on

int TypeNumber(ElementType type) {
  for (const auto& [element, number] : kTypeNumbers) {
    if (element == type) return number;
  }
  throw Unimplemented("an FFI handler cannot be given elements of type {}", type)
      .WithAdvice("Convert them to a type of at least 8 bits.");
}

// Attributes in the form that handlers read. Points into the attributes that it is made from.
class EncodedAttributes {
 public:
  explicit EncodedAttributes(const Attributes& attributes) {
    for (const auto& [name, value] : attributes.entries()) {
      names_.push_back(Keep(Text{name.data(), name.size()}));
      AddValue(name, value);
    }
    dictionary_ = {
        .size = std::ssize(names_), .kinds = kinds_.data(), .names = names_.data(), .values = values_.data()};
  }

  const Dictionary& dictionary() const { return dictionary_; }

 private:
  template <typename T>
  const T* Keep(T object) {
    const auto kept = std::make_shared<const T>(std::move(object));
    kept_.push_back(kept);
    return kept.get();
  }

  void Add(Dictionary::Kind kind, const void* value) {
    kinds_.push_back(kind);
    values_.push_back(value);
  }

  void AddLiteral(const Literal& literal) {
    const Type& type = literal.type();
    const int type_number = TypeNumber(type.element());
    if (type.rank() == 0) return Add(Dictionary::kNumber, Keep(Number{type_number, literal.bytes().data()}));
    std::vector<std::byte> bytes(type.byte_size());
    literal.CopyTo(bytes.data());
    const auto count = static_cast<size_t>(type.element_count());
    Add(Dictionary::kNumbers, Keep(Numbers{type_number, count, Keep(std::move(bytes))->data()}));
  }

  void AddValue(const std::string& name, const Attribute& value) {
    if (const auto* flag = value.As<bool>(); flag != nullptr) {
      Add(Dictionary::kNumber, Keep(Number{TypeNumber(kBool), flag}));
    } else if (const auto* integer = value.As<int64_t>()) {
      Add(Dictionary::kNumber, Keep(Number{TypeNumber(kI64), integer}));
    } else if (const auto* real = value.As<double>()) {
      Add(Dictionary::kNumber, Keep(Number{TypeNumber(kF64), real}));
    } else if (const auto* text = value.As<std::string>()) {
      Add(Dictionary::kText, Keep(Text{text->data(), text->size()}));
    } else if (const auto* literal = value.As<Literal>()) {
      AddLiteral(*literal);
    } else if (const auto* inner = value.As<Attributes>()) {
      Add(Dictionary::kDictionary, &Keep(EncodedAttributes(*inner))->dictionary());
    } else {
      throw InvalidArgument("an FFI handler cannot be given the attribute '{}'", name)
          .WithAdvice("Pass a number, a string, a NumPy array or a dictionary of those.");
    }
  }

  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<Dictionary::Kind> kinds_;
  std::vector<const Text*> names_;
  std::vector<const void*> values_;
  Dictionary dictionary_;
};

std::vector<Array> Describe(const std::vector<Type>& types) {
  std::vector<Array> arrays;
  for (const Type& type : types) {
    const int type_number = type.is_tensor() ? TypeNumber(type.element()) : kTokenNumber;
    arrays.push_back({.type_number = type_number, .rank = type.rank(), .dims = type.dims().data()});
  }
  return arrays;
}

// The operands or the results of one call.
class PlacedArrays {
 public:
  PlacedArrays(const std::vector<Array>& described, std::span<std::byte* const> addresses)
      : arrays_(described.begin(), described.end()), kinds_(described.size(), ArrayList::kArrayKind) {
    for (size_t i = 0; i < arrays_.size(); ++i) {
      arrays_[i].data = addresses[i];
      pointers_.push_back(&arrays_[i]);
    }
  }

  ArrayList list() const { return {.size = std::ssize(arrays_), .kinds = kinds_.data(), .arrays = pointers_.data()}; }

 private:
  absl::InlinedVector<Array, 8> arrays_;
  absl::InlinedVector<int, 8> kinds_;
  absl::InlinedVector<const Array*, 8> pointers_;
};

// A handler at one call site. Its members point into one another, so it stays where it is made.
class BoundHandler {
 public:
  BoundHandler(std::string name, Handler* handler, HostCallSite site)
      : name_(std::move(name)),
        handler_(handler),
        site_(std::move(site)),
        operands_(Describe(site_.operand_types)),
        results_(Describe(site_.result_types)),
        attributes_(site_.config) {}

  void Call(std::span<std::byte* const> operand_addresses, std::span<std::byte* const> result_addresses) const {
    const PlacedArrays operands(operands_, operand_addresses);
    const PlacedArrays results(results_, result_addresses);
    CallFrame frame = {.services = &GetServices(),
                       .operands = operands.list(),
                       .results = results.list(),
                       .attributes = attributes_.dictionary()};
    const std::unique_ptr<Failure> failure(handler_(&frame));
    const std::unique_ptr<Future> future(frame.future);
    if (failure != nullptr) throw Failed(failure->message);
    try {
      if (future != nullptr) future->Wait();
    } catch (const Error& error) {
      throw Failed(error.summary());
    }
  }

 private:
  Error Failed(const std::string& message) const {
    return FailedPrecondition("the FFI handler '{}' failed: {}", name_, message)
        .WithAdvice("Compare the call's arguments, results and attributes with what the handler expects.");
  }

  std::string name_;
  Handler* handler_;
  HostCallSite site_;
  std::vector<Array> operands_;
  std::vector<Array> results_;
  EncodedAttributes attributes_;
};

}  // namespace

void RegisterHandler(const std::string& name, Handler* handler) {
  RegisterHostFunction(name, [name, handler](const HostCallSite& site) {
    return std::bind_front(&BoundHandler::Call, std::make_shared<const BoundHandler>(name, handler, site));
  });
}

}  // namespace berth::ffi
