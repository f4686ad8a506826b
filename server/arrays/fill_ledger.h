#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/tenants/pool.h"

namespace primd::arrays {

struct FillId {
  std::string writer;
  uint64_t sequence = 0;
};

// Which fills an accumulator has taken, as runs of consecutive numbers for each writer. So they may
// come in any order, and only the gaps between them take memory.
//
// It never forgets a writer. When one has too many gaps it gives up the lowest, and from then on
// refuses the numbers that it can no longer judge. Thread-safe.
class FillLedger {
 public:
  static constexpr size_t kMaxWriterBytes = 64;
  static constexpr size_t kMaxWriters = 1 << 16;
  static constexpr size_t kMaxGaps = 1 << 16;  // Of one writer.

  // Each share grows by one for each of its kind.
  struct Room {
    tenants::Pool::Share writers;
    tenants::Pool::Share gaps;
  };

  struct Receipt {
    uint64_t repeats;  // That the writer had sent by then.
  };

  using Runs = std::map<uint64_t, uint64_t>;  // The last of each, by its first.

  // All that is known of a writer.
  struct Page {
    std::string writer;
    uint64_t least = 0;  // Of the numbers that can be judged.
    Runs runs{};
  };

  explicit FillLedger(Room room) : room_(std::move(room)) {}

  // Records a fill that is about to be added. Gives nothing if it has been recorded before.
  absl::StatusOr<std::optional<Receipt>> Record(const FillId& id);
  // For a fill that was not added after all. Fails if a repeat may have been told that it was.
  [[nodiscard]] bool Retract(const FillId& id, Receipt receipt);

  std::vector<Page> Pages();
  // For a writer that it does not know.
  absl::Status AddPage(Page page);

 private:
  struct Writer {
    Runs::iterator RunWith(uint64_t sequence);

    Runs runs;
    uint64_t least = 0;  // Of the numbers that it can judge.
    uint64_t gaps = 0;   // That it is charged for.
    uint64_t repeats = 0;
  };

  void ChargeGaps(Writer& writer);

  std::mutex mutex_;
  Room room_;
  std::unordered_map<std::string, Writer> writers_;
};

}  // namespace primd::arrays
