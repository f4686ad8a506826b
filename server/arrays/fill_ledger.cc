#include "server/arrays/fill_ledger.h"

#include <algorithm>
#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::arrays {

using errors::Error;
using errors::Reason;

absl::StatusOr<std::optional<FillLedger::Receipt>> FillLedger::Record(const FillId& id) {
  const std::scoped_lock lock(mutex_);
  if (writers_.size() == kMaxWriters && !writers_.contains(id.writer)) {
    return Error(Reason::kLimitExceeded, "fill_id.writer is new, and the accumulator has had ",
                 kMaxWriters, " writers; a retry will not help, but a merge into a new one will");
  }
  if (!writers_.contains(id.writer))
    PRIMD_RETURN_IF_ERROR(room_.writers.GrowTo(writers_.size() + 1));
  Writer& writer = writers_[id.writer];
  if (id.sequence < writer.least) {
    return Error(Reason::kStaleFill, "fill_id.sequence is ", id.sequence,
                 "; this writer has skipped so many numbers that those below ", writer.least,
                 " are forgotten, so number its fills without gaps");
  }
  if (writer.RunWith(id.sequence) != writer.runs.end()) {
    ++writer.repeats;
    return std::nullopt;
  }

  auto run = id.sequence == 0 ? writer.runs.end() : writer.RunWith(id.sequence - 1);
  if (run == writer.runs.end()) run = writer.runs.try_emplace(id.sequence).first;
  run->second = id.sequence;
  if (const auto next = std::next(run);
      next != writer.runs.end() && next->first == id.sequence + 1) {
    run->second = next->second;
    writer.runs.erase(next);
  }
  ChargeGaps(writer);
  return Receipt{writer.repeats};
}

bool FillLedger::Retract(const FillId& id, Receipt receipt) {
  const std::scoped_lock lock(mutex_);
  Writer& writer = writers_[id.writer];
  if (const auto run = writer.RunWith(id.sequence); run != writer.runs.end()) {
    if (run->second != id.sequence) writer.runs[id.sequence + 1] = run->second;
    if (run->first == id.sequence) {
      writer.runs.erase(run);
    } else {
      run->second = id.sequence - 1;
    }
    ChargeGaps(writer);
  }
  return writer.repeats == receipt.repeats;
}

std::vector<FillLedger::Page> FillLedger::Pages() {
  const std::scoped_lock lock(mutex_);
  std::vector<Page> pages;
  pages.reserve(writers_.size());
  for (const auto& [name, writer] : writers_) pages.push_back({name, writer.least, writer.runs});
  return pages;
}

absl::Status FillLedger::AddPage(Page page) {
  const std::scoped_lock lock(mutex_);
  const uint64_t gaps = std::max<size_t>(page.runs.size(), 1) - 1;
  PRIMD_RETURN_IF_ERROR(room_.writers.GrowTo(writers_.size() + 1));
  PRIMD_RETURN_IF_ERROR(room_.gaps.GrowTo(room_.gaps.amount() + gaps));
  writers_[page.writer] = {std::move(page.runs), page.least, gaps};
  return absl::OkStatus();
}

FillLedger::Runs::iterator FillLedger::Writer::RunWith(uint64_t sequence) {
  const auto after = runs.upper_bound(sequence);
  return after != runs.begin() && std::prev(after)->second >= sequence ? std::prev(after)
                                                                       : runs.end();
}

// For a change by one run at most.
void FillLedger::ChargeGaps(Writer& writer) {
  const uint64_t gaps = std::max<size_t>(writer.runs.size(), 1) - 1;
  if (gaps < writer.gaps) {
    room_.gaps.Split(1);  // Which returns it.
  } else if (gaps > writer.gaps &&
             (gaps > kMaxGaps || !room_.gaps.GrowTo(room_.gaps.amount() + 1).ok())) {
    writer.least = writer.runs.begin()->second + 1;
    writer.runs.erase(writer.runs.begin());
    return;
  }
  writer.gaps = gaps;
}

}  // namespace primd::arrays
