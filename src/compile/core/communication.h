// The core ops through which participants reach each other. A back end runs them as primitives, and they only move
// bytes: whatever a collective computes is lowered to ordinary ops around them.
//
//   all_gather, all_to_all, collective_permute   an Exchange
//   send            no results. `channels` has a channel for each participant, or -1 for one that sends nothing, and
//                   `capacity` is how many messages may wait there, or 0 for any number
//   recv            no operands. `channels` likewise; a participant without one gets zeros
//   partition_id    the participant's number, as an i32
#pragma once

#include <cstdint>
#include <span>

#include "ir/ir.h"

namespace berth {

// Each participant's operand is a row of equal pieces, and its result is one piece from each of its sources.
struct Exchange {
  static constexpr int64_t kNoSource = -1;  // Stands for a piece of zeros.

  // A row of equal length for each participant. If the rows are longer than one, whoever is a source of a participant
  // also has that participant as a source.
  Dims sources;
  // For each participant, which piece of its sources it takes.
  Dims pieces;

  static Exchange Of(const Attributes& attributes) { return {attributes.Ints("sources"), attributes.Ints("pieces")}; }
  Attributes ToAttributes() const { return {{"sources", sources}, {"pieces", pieces}}; }

  int64_t participant_count() const { return std::ssize(pieces); }
  int64_t source_count() const { return std::ssize(sources) / participant_count(); }
  std::span<const int64_t> SourcesOf(int64_t participant) const {
    return std::span(sources).subspan(participant * source_count(), source_count());
  }
};

inline bool IsExchange(OpKind kind) {
  return kind == OpKind::kAllGather || kind == OpKind::kAllToAll || kind == OpKind::kCollectivePermute;
}

inline bool IsCommunication(OpKind kind) {
  return IsExchange(kind) || kind == OpKind::kSend || kind == OpKind::kRecv || kind == OpKind::kPartitionId;
}

}  // namespace berth
