// What the tests of the readers and the verifier share.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "import/model.h"

namespace berth {

inline std::string EveryOpText() {
  return std::string(MappedFile(BERTH_SOURCE_DIR "/tests/import/every_op.mlir").text());
}

// A module whose @main has `arguments` and `ops`, and returns nothing. The ops start on line 2.
inline std::string MainWith(std::string_view arguments, std::string_view ops) {
  return fmt::format("func.func @main({}) {{\n{}\nreturn\n}}\n", arguments, ops);
}

// The summary and the advice of the error that reading `text` gives, or "no error".
inline std::string ErrorOf(std::string_view text) {
  try {
    ReadModelText(text, "test.mlir");
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace berth
