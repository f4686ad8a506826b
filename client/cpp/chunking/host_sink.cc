#include "client/cpp/chunking/host_sink.h"

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/system_memory.h"
#include "client/cpp/chunking/parallel.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

// Without huge pages, to give memory back takes a quarter of the time that it took to fetch.
constexpr uint64_t kSlowToFreeBytes = 64 << 20;

void FreeMeanwhile(void* memory) noexcept try {
  std::thread(std::free, memory).detach();
} catch (const std::system_error&) {
  std::free(memory);
}

}  // namespace

HostSink::HostSink(const Placement& placement) {
  if (const auto* writer = std::get_if<Writer>(&placement)) writer_ = *writer;
  if (const auto* buffer = std::get_if<HostBuffer>(&placement)) buffer_ = *buffer;
}

absl::Status HostSink::Begin(ElementType type, const Shape& shape) {
  if (writer_) return writer_->begin(type, shape);
  if (buffer_)
    return CheckFills(type, CountOf(shape), buffer_->type,
                      buffer_->bytes.size() / SizeOf(buffer_->type));
  // It is left untouched, so that the threads which fill it also share its page faults.
  const uint64_t bytes = CountOf(shape) * SizeOf(type);
  own_.reset(static_cast<std::byte*>(std::malloc(std::max<uint64_t>(bytes, 1))),
             bytes < kSlowToFreeBytes ? std::free : FreeMeanwhile);
  if (own_ == nullptr)
    return absl::ResourceExhaustedError(
        absl::StrCat("this process has no room for ", bytes, " bytes"));
  shape_ = shape;
  PreferHugePages(buffer_.emplace(HostBuffer{type, {own_.get(), bytes}}).bytes);
  return absl::OkStatus();
}

absl::Status HostSink::Store(uint64_t first, std::span<const std::byte> bytes) const {
  if (!buffer_) return writer_ ? writer_->append(bytes) : absl::OkStatus();
  const std::span rest = buffer_->bytes.subspan(first * SizeOf(buffer_->type));
  if (bytes.size() > rest.size()) return absl::InternalError("the server sent too many elements");
  return CopyInParts(bytes.size(), [&](uint64_t at, uint64_t count) {
    std::ranges::copy(bytes.subspan(at, count), rest.subspan(at).begin());
    return absl::OkStatus();
  });
}

Placement HostSink::PartOf(uint64_t first, uint64_t count) const {
  if (!buffer_) {
    return Writer{[](ElementType, const Shape&) { return absl::OkStatus(); },
                  [this](std::span<const std::byte> bytes) { return Store(0, bytes); }};
  }
  const size_t size = SizeOf(buffer_->type);
  return HostBuffer{buffer_->type, buffer_->bytes.subspan(first * size, count * size)};
}

Output HostSink::Take() {
  if (own_ == nullptr || !buffer_) return {};
  return Output(HostArray(buffer_->type, std::move(shape_), std::move(own_)));
}

absl::Status CheckFills(ElementType type, uint64_t count, ElementType place_type,
                        uint64_t place_count) {
  if (type == place_type && count == place_count) return absl::OkStatus();
  return Refusal(absl::StatusCode::kInvalidArgument,
                 type == place_type ? "INVALID_SHAPE" : "INVALID_TYPE",
                 absl::StrCat(count, " elements of ", NameOf(type), " cannot go into ", place_count,
                              " of ", NameOf(place_type)));
}

}  // namespace primd::internal
