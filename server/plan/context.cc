#include "server/plan/context.h"

#include <algorithm>
#include <memory>
#include <span>

#include "base/rounding.h"
#include "base/status_macros.h"

namespace primd::plan {
namespace {

using kernels::CopySpec;

// Pieces are multiples of this many items, so that each is aligned as the first is.
constexpr uint64_t kPieceGranule = 64;
// Up to this, a copy within the host is quicker than a trip to a lane.
constexpr uint64_t kShortCopyBytes = 64 << 10;
// A piece of work on the host counts as a copy of so many bytes.
constexpr uint64_t kHostPieceWork = 4 << 20;
// Data that was quick may be followed by data that is slow, so pieces grow only so fast.
constexpr double kMostGrowth = 16;

// For a value that has memory of its own.
bool IsNewArray(const Value& value) { return value.array != nullptr && !value.IsSnapshot(); }

}  // namespace

Context::Pause Context::Emit(const Launch& launch) {
  if (launches_.empty()) return {*this, false, &launch};
  const bool fits = load_.staged_bytes + launch.StagedBytes() <= pace().staged_bytes &&
                    load_.moved_bytes + launch.MovedBytes() <= pace().moved_bytes;
  return {*this, !fits, &launch};
}

Context::Pause Context::Yield() {
  if (launches_.empty()) launches_.push_back({CopySpec()});
  launches_.back().host_work = kHostPieceWork;
  return Sync();
}

void Context::Append(const Launch& launch) {
  launches_write_ = has_written_arrays_;
  launches_.push_back(launch);
  load_.staged_bytes += launch.StagedBytes();
  load_.moved_bytes += launch.MovedBytes();
}

void Context::Resume(std::chrono::duration<double> took) {
  NoteMayHaveRun();
  last_time_ = took;
  launches_.clear();
  load_ = {0, 0};
  paused_.resume();
}

uint64_t Context::ItemsPerPiece(absl::Span<const Value* const> values) const {
  uint64_t staged = 0;
  uint64_t shared = 0;
  uint64_t moved = 0;
  for (const Value* value : values) {
    moved += SizeOf(value->type);
    // A slot is cut as a message is, so that floats have the same bits either way.
    if (value->buffer.shared && !value->InSlot()) {
      shared += SizeOf(value->type);
    } else if (!value->buffer.on_device) {
      staged += SizeOf(value->type);
    }
  }
  uint64_t items = pace().moved_bytes / std::max<uint64_t>(moved, 1);
  // Half a slab, which leaves room for the launch's other buffers.
  if (staged != 0) items = std::min(items, pace().staged_bytes / 2 / staged);
  if (shared != 0) items = std::min(items, pace().shared_bytes / shared);
  return std::max(items / kPieceGranule, uint64_t{1}) * kPieceGranule;
}

uint64_t Context::ItemsPerPiece(uint64_t work) const {
  return std::max(pace().moved_bytes / work / kPieceGranule, uint64_t{1}) * kPieceGranule;
}

uint64_t Context::ItemsAfter(uint64_t items) const {
  const double growth = pace().time / std::max(last_time_, pace().time / kMostGrowth);
  return RoundUp(static_cast<uint64_t>(static_cast<double>(items) * growth), kPieceGranule);
}

Procedure Context::Copy(Buffer from, Buffer to) {
  const bool may_be_long = (from.shared || to.shared) && to.size > kShortCopyBytes;
  if (!from.on_device && !to.on_device && !may_be_long) {
    std::copy_n(from.data, to.size, to.data);
    co_return absl::OkStatus();
  }
  const Value source{.type = ElementType::kU8, .buffer = from};
  const Value destination{.type = ElementType::kU8, .buffer = to};
  const uint64_t piece = ItemsPerPiece({&source, &destination});
  for (uint64_t at = 0; at < to.size; at += piece) {
    const uint64_t bytes = std::min(piece, to.size - at);
    const Launch launch{CopySpec{bytes}, {from.Sub(at, bytes), to.Sub(at, bytes)}};
    co_await Emit(launch);
  }
  co_return absl::OkStatus();
}

Procedure Context::Zero(Buffer buffer) {
  if (!buffer.on_device && !buffer.shared) co_return absl::OkStatus();  // It was made of zeros.
  const Value zeros{.type = ElementType::kU8, .buffer = buffer};
  const uint64_t piece = ItemsPerPiece({&zeros});
  for (uint64_t at = 0; at < buffer.size; at += piece) {
    const uint64_t bytes = std::min(piece, buffer.size - at);
    const Launch launch{CopySpec{.bytes = bytes, .zeros = true}, {Buffer(), buffer.Sub(at, bytes)}};
    co_await Emit(launch);
  }
  co_return absl::OkStatus();
}

absl::Status Context::Settle(Operation& operation) {
  PRIMD_RETURN_IF_ERROR(budget_.ChargeWork(operation));
  return resources_.reserve_host(budget_.host_bytes());
}

absl::Status Context::AllocateOnDevice(Value& value, uint64_t extra_bytes) {
  const uint64_t bytes = value.bytes() + extra_bytes;
  PRIMD_RETURN_IF_ERROR(resources_.heap.bytes().CheckCouldHold(tenant_, held_bytes_ + bytes));
  PRIMD_ASSIGN_OR_RETURN(arrays::Memory memory, resources_.heap.Allocate(tenant_, bytes));
  Hold(value, std::move(memory), bytes);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const arrays::Sharing>> Context::AllocateShared(Value& value) {
  const uint64_t bytes = value.bytes();
  PRIMD_RETURN_IF_ERROR(resources_.heap.bytes().CheckCouldHold(tenant_, held_bytes_ + bytes));
  PRIMD_ASSIGN_OR_RETURN(auto sharing, resources_.heap.AllocateShared(tenant_, bytes));
  Hold(value, {sharing, sharing->memory.get()}, bytes);
  return sharing;
}

void Context::Hold(Value& value, arrays::Memory memory, uint64_t bytes) {
  value.buffer = {memory.get(), value.bytes(), true};
  value.memory = std::move(memory);
  allocated_.emplace_back(&value, bytes);
  held_bytes_ += bytes;
}

uint64_t Context::TemporaryBytes() const {
  uint64_t total = 0;
  for (const auto& [value, bytes] : allocated_)
    total += value->memory != nullptr && !IsNewArray(*value) ? bytes : 0;
  return total;
}

void Context::FreeTemporaries(absl::FunctionRef<bool(const Value&)> is_needed) {
  for (const auto& [value, bytes] : allocated_) {
    if (value->memory == nullptr || is_needed(*value)) continue;
    value->memory.reset();  // A new array has its own reference.
    if (!IsNewArray(*value)) held_bytes_ -= bytes;
  }
}

void Context::FreeNewArrays() {
  for (const auto& [value, bytes] : allocated_) {
    if (IsNewArray(*value)) value->array.reset();
  }
}

absl::Status Context::Allocate(Result& result, uint64_t extra_bytes) {
  Value& value = *result.value;
  if (result.goes<Into>() != nullptr) {
    BeginWrite(value);
    return absl::OkStatus();
  }
  if (value.buffer.data != nullptr) return absl::OkStatus();  // Reserve has been here.
  if (result.goes<ToResponse>() != nullptr && !value.buffer.on_device) {
    result.bytes.resize(value.bytes());
    value.buffer = Buffer::OnHost(std::span(result.bytes));
    return absl::OkStatus();
  }
  const auto* const made = result.goes<ToNewArray>();
  std::shared_ptr<const arrays::Sharing> sharing;
  if (made != nullptr && made->shared) {
    PRIMD_ASSIGN_OR_RETURN(sharing, AllocateShared(value));
  } else {
    PRIMD_RETURN_IF_ERROR(AllocateOnDevice(value, extra_bytes));
  }
  if (made != nullptr) {
    value.array = std::make_shared<arrays::Array>();
    value.array->sharing = std::move(sharing);
    value.array->type = value.type;
    value.array->logical = value.logical;
    value.array->shape = value.shape.value_or(Shape());
    value.array->bytes = value.bytes();
    value.array->device = resources_.heap.device();
    value.array->memory = std::static_pointer_cast<std::byte>(value.memory);
  }
  return absl::OkStatus();
}

absl::Status Context::AllocateAccumulator(Result& result, const arrays::Binning& binning,
                                          uint64_t fingerprint) {
  auto accumulator = std::make_unique<arrays::Accumulator>(binning, fingerprint,
                                                           resources_.heap.LedgerRoomFor(tenant_));
  PRIMD_RETURN_IF_ERROR(Allocate(result, accumulator->Bytes() - result.value->bytes()));
  result.value->array->accumulator = std::move(accumulator);
  return absl::OkStatus();
}

absl::Status Context::Reserve(const Operation& operation) {
  for (Result* result : operation.results()) {
    if (result->goes<Into>() == nullptr && result->value->buffer.on_device)
      PRIMD_RETURN_IF_ERROR(Allocate(*result));
  }
  return absl::OkStatus();
}

Procedure Context::Deliver(Result& result) {
  const Buffer& buffer = result.value->buffer;
  if (result.goes<ToResponse>() == nullptr || !buffer.on_device) co_return absl::OkStatus();
  result.bytes.resize(buffer.size);
  co_return co_await Copy(buffer, Buffer::OnHost(std::span(result.bytes)));
}

Procedure Context::Publish(Result& result, Buffer from) {
  if (!result.wanted()) co_return absl::OkStatus();
  PRIMD_CO_RETURN_IF_ERROR(Allocate(result));
  PRIMD_CO_RETURN_IF_ERROR(co_await Copy(from, result.value->buffer));
  co_return co_await Deliver(result);
}

void Context::BeginWrite(const Value& value) {
  if (value.array != nullptr) ++value.array->version;
  has_written_arrays_ |= value.array != nullptr;
  has_written_ |= has_written_arrays_ || value.shared != nullptr;
  has_written_regions_ |= value.shared != nullptr && !value.InSlot();
}

}  // namespace primd::plan
