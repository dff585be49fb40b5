#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace berth::cpu {

// The pages that hold one program's machine code. They are never writable and executable at once.
class CodeMemory {
 public:
  CodeMemory() = default;
  ~CodeMemory();
  CodeMemory(const CodeMemory&) = delete;
  CodeMemory& operator=(const CodeMemory&) = delete;

  // Copies code that can run at any address, and returns where it now is.
  uint8_t* Add(std::span<const uint8_t> code);
  // Makes the code executable. Nothing may be added afterwards.
  void Seal();

 private:
  std::vector<std::span<uint8_t>> chunks_;
  std::span<uint8_t> free_;
};

}  // namespace berth::cpu
