// Prints the IR of each model that it is given, for the tests in tests/python. A model that fails prints its error.
//
//   print_model [--locations] FILE...
#include <cstdio>
#include <string_view>

#include "base/error.h"
#include "import/model.h"
#include "ir/printer.h"

int main(int argc, char** argv) {
  berth::PrintLocations locations = berth::PrintLocations::kNo;
  int status = 0;
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    if (argument == "--locations") {
      locations = berth::PrintLocations::kYes;
      continue;
    }
    try {
      fmt::print("{}", ToString(berth::ReadModelFile(argument), locations));
    } catch (const berth::Error& error) {
      fmt::print(stderr, "{}\n", error.what());
      status = 1;
    }
  }
  return status;
}
