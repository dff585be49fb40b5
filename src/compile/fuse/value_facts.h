#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// What fusion needs to know about a value from the ops before it. Fusion itself walks the other way.
class ValueFacts {
 public:
  explicit ValueFacts(const Function& function);

  // Whether computing the value again in each kernel that uses it beats writing it to memory and reading it back.
  bool IsCheapToRepeat(const Value* value) const { return facts_[value->id].is_cheap; }
  // Whether that reads only arrays that are much smaller than the value.
  bool ReadsLittle(const Value* value) const {
    return IsCheapToRepeat(value) && facts_[value->id].large_input == nullptr;
  }

  // Whether this is a small view of an array that is overwritten afterwards. A view is normally read where it is used;
  // this one has to be read before the update, or the whole array would be copied to keep it.
  bool IsEarlyView(const Value* value) const { return facts_[value->id].is_early_view; }

  // Whether some op may reuse its memory.
  bool IsOverwritten(const Value* value) const;

 private:
  struct Facts {
    bool is_cheap = false;
    bool is_early_view = false;
    bool is_overwritten = false;
    int op_count = 0;
    const Value* large_input = nullptr;
    std::vector<const Value*> small_views;
  };

  void Survey(const Region& region);
  void SurveyElementwise(const Op& op);

  std::vector<Facts> facts_;
};

// The value that holds the memory of `value`, looking through reshapes alone, or through any view.
const Value* ThroughReshapes(const Value* value);
const Value* ThroughViews(const Value* value);

// The operands whose memory `op` may reuse for its results.
std::span<Value* const> OverwrittenOperands(const Op& op);

}  // namespace berth
