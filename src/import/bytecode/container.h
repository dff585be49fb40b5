// The sections and tables of an MLIR bytecode file, with their entries located and not yet decoded.
#pragma once

#include <string_view>
#include <vector>

#include "import/bytecode/byte_reader.h"

namespace berth::bytecode {

inline constexpr std::string_view kMagic = "ML\xEFR";

// Refers to the file's bytes throughout.
struct Container {
  struct OpName {
    std::string_view dialect;
    std::string_view name;
  };
  // An attribute or a type.
  struct Entry {
    std::string_view dialect;
    ByteReader bytes;
    bool is_text;  // A dialect need not have an encoding for everything.
  };

  std::string_view producer;  // Such as "StableHLO_v1.13.0".
  std::vector<std::string_view> strings;
  std::vector<OpName> op_names;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<ByteReader> properties;
  ByteReader ops;
};

Container OpenContainer(std::span<const std::byte> bytes);

// The error for a part of a file that a later StableHLO may have added.
Error TooNew(const Container& container, std::string_view what);

}  // namespace berth::bytecode
