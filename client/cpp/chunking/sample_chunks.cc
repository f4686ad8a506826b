#include "client/cpp/chunking/sample_chunks.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>
#include <utility>

#include "base/status_macros.h"
#include "client/cpp/chunking/offsets.h"
#include "client/cpp/chunking/parallel.h"
#include "client/cpp/chunking/payload.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

std::optional<Reader> HostReader(const Operand& operand) {
  return Access::ReaderOf(operand).value_or(std::nullopt);
}

// Leaves the least and the greatest, or a value that is not finite, for the server to refuse.
template <typename T>
void KeepExtremes(std::vector<T>& values, bool skip_nan) {
  const auto not_finite = [](T value) { return !std::isfinite(static_cast<double>(value)); };
  if (skip_nan) std::erase_if(values, not_finite);
  if (values.empty()) return;
  const auto bad = std::ranges::find_if(values, not_finite);
  const auto [lo, hi] = std::ranges::minmax(values, [](T a, T b) { return +a < +b; });
  values = bad == values.end() ? std::vector{lo, hi} : std::vector{*bad};
}

}  // namespace

absl::StatusOr<std::optional<SampleChunks>> SampleChunks::Of(ClientCore& core,
                                                             const Samples& samples,
                                                             const CallSettings& settings) {
  SampleChunks chunks(samples);
  if (!chunks.FindColumns()) return std::nullopt;
  const uint64_t bytes = CountOf(chunks.axes_[0].shape) / chunks.channels_ * chunks.item_bytes_;
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, samples.weights
                                               ? core.SizesToCut(bytes, settings)
                                               : SizesToCutBeyondSlot(core, bytes, "", settings));
  if (!sizes) return std::nullopt;
  chunks.sizes_ = *sizes;
  if (samples.segments) {
    // Half of a message is for the offsets.
    for (uint64_t* most : {&chunks.sizes_.chunk_bytes, &chunks.sizes_.long_chunk_bytes})
      *most = std::min(*most, sizes->message_bytes / 2);
    PRIMD_ASSIGN_OR_RETURN(const bool sound, chunks.FindSegments(*samples.segments));
    if (!sound) return std::nullopt;
  }
  return chunks;
}

bool SampleChunks::FindColumns() {
  channels_ = samples_.channels ? samples_.channels->count : 1;
  for (const Operand* axis : AxesOf(samples_)) {
    std::optional<Reader> reader = HostReader(*axis);
    if (!reader) return false;
    item_bytes_ += channels_ * SizeOf(reader->type);
    axes_.push_back(*std::move(reader));
  }
  const uint64_t elements = CountOf(axes_[0].shape);
  bool sound = channels_ != 0 &&
               std::ranges::all_of(
                   axes_, [=](const Reader& axis) { return CountOf(axis.shape) == elements; }) &&
               FindRegion(elements);
  ForEachColumn(samples_, [&](const Operand& column) {
    const auto* array = Access::As<Array>(column);
    const std::optional<Reader> reader = HostReader(column);
    if (reader) item_bytes_ += SizeOf(reader->type);
    sound &=
        reader ? CountOf(reader->shape) == items() : array != nullptr && array->size() == items();
  });
  if (!samples_.channels) return sound;
  return sound && std::ranges::all_of(samples_.channels->selected,
                                      [this](uint32_t channel) { return channel < channels_; });
}

bool SampleChunks::FindRegion(uint64_t elements) {
  if (!samples_.region && elements % channels_ != 0) return false;
  region_ = samples_.region.value_or(Region{.columns = elements / channels_, .rows = 1});
  // In long double, what would overflow is merely large.
  const long double row = 1.0L * region_.columns * channels_;
  const uint64_t row_stride =
      region_.row_stride.emplace(region_.row_stride.value_or(region_.columns * channels_));
  const uint64_t frame_stride =
      region_.frame_stride.emplace(region_.frame_stride.value_or(region_.rows * row_stride));
  const long double frame = (region_.rows - 1.0L) * row_stride + row;
  return items() != 0 && row_stride >= row && frame_stride >= frame &&
         region_.offset + (region_.frames - 1.0L) * frame_stride + frame <= elements;
}

absl::StatusOr<bool> SampleChunks::FindSegments(const Segments& segments) {
  segments_ = segments.count;
  if (!segments.offsets) return segments_ != 0 && items() % segments_ == 0;
  if (segments.count != 0) return false;
  PRIMD_ASSIGN_OR_RETURN(offsets_, ReadOffsets(*segments.offsets, items()));
  segments_ = offsets_.size() - 1;
  return !offsets_.empty();
}

uint64_t SampleChunks::OffsetOf(uint64_t segment) const {
  return offsets_.empty() ? segment * (items() / segments_) : offsets_[segment];
}

uint64_t SampleChunks::SegmentOf(uint64_t item) const {
  if (offsets_.empty()) return item / OffsetOf(1);
  return std::ranges::upper_bound(offsets_, item) - offsets_.begin() - 1;
}

// Without the gaps between rows.
Reader SampleChunks::Pixels(int axis, uint64_t first, uint64_t count) const {
  const Reader& all = axes_[axis];
  const auto read = [this, &all, first](uint64_t offset, std::span<std::byte> bytes) {
    const uint64_t size = SizeOf(all.type);
    const uint64_t row_bytes = region_.columns * channels_ * size;
    for (offset += first * channels_ * size; !bytes.empty();) {
      const uint64_t row = offset / row_bytes;
      const uint64_t start = region_.offset +
                             row / region_.rows * region_.frame_stride.value_or(0) +
                             row % region_.rows * region_.row_stride.value_or(0);
      const uint64_t length = std::min(bytes.size(), row_bytes - offset % row_bytes);
      PRIMD_RETURN_IF_ERROR(all.read(start * size + offset % row_bytes, bytes.first(length)));
      bytes = bytes.subspan(length);
      offset += length;
    }
    return absl::OkStatus();
  };
  return {all.type, {count * channels_}, read};
}

Samples SampleChunks::Part(uint64_t first, uint64_t count) const {
  Samples part = samples_;
  part.region.reset();
  for (int axis = 0; Operand* samples : AxesOf(part)) *samples = Pixels(axis++, first, count);
  ForEachColumn(part, [&](Operand& column) {
    if (const std::optional<Reader> reader = HostReader(column)) {
      column = PartOf(*reader, first, count);
    } else {
      column = Access::As<Array>(column)->Slice(first, count);
    }
  });
  return part;
}

Samples SampleChunks::None() const {
  Samples none = Part(0, 0);
  if (none.segments) none.segments = Segments{.count = segments_, .first = none.segments->first};
  return none;
}

absl::Status SampleChunks::ForEach(Cut cut, const CallSettings& settings, const Body& body,
                                   uint64_t least_bytes) const {
  const uint64_t most_segments = sizes_.chunk_bytes / sizeof(uint32_t) - 1;
  Sizes sizes = cut == Cut::kForSlots ? CutForSlots(sizes_, items() * item_bytes_) : sizes_;
  if (cut == Cut::kLong) sizes.chunk_bytes = sizes.long_chunk_bytes;
  if (least_bytes > sizes.chunk_bytes) {
    sizes.chunk_bytes = std::max(std::min(least_bytes, sizes.array_bytes / 4), sizes.chunk_bytes);
    sizes.parallel_chunks = 1;
  }
  return ForEachChunk(sizes, item_bytes_, items(), settings, [&](uint64_t first, uint64_t count) {
    if (!samples_.segments) return body(Part(first, count), first, count);
    for (const uint64_t chunk_end = first + count; first < chunk_end;) {
      const uint64_t segment = SegmentOf(first);
      const uint64_t segments = std::min(SegmentOf(chunk_end - 1) + 1 - segment, most_segments);
      const uint64_t end = std::min(chunk_end, OffsetOf(segment + segments));
      std::vector<uint32_t> offsets(segments + 1);
      for (uint64_t i = 0; i <= segments; ++i)
        offsets[i] = std::clamp(OffsetOf(segment + i), first, end) - first;
      Samples part = Part(first, end - first);
      part.segments = Segments{.offsets = std::move(offsets),
                               .first = samples_.segments->first.value_or(0) + segment};
      PRIMD_RETURN_IF_ERROR(body(part, first, end - first));
      first = end;
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<Operand> SampleChunks::Extremes(int axis, bool skip_nan,
                                               const CallSettings& settings) const {
  const ElementType type = axes_[axis].type;
  const std::vector<uint32_t> selected = samples_.channels.value_or(Channels()).selected;
  return Visit(type, [&]<typename Sample>(Sample) -> absl::StatusOr<Operand> {
    using T = std::conditional_t<std::is_same_v<Sample, bool>, uint8_t, Sample>;
    std::mutex mutex;
    std::vector<T> extremes;
    const auto add_chunk = [&](uint64_t first, uint64_t count) {
      std::vector<T> chunk(count * channels_);
      PRIMD_RETURN_IF_ERROR(
          Pixels(axis, first, count).read(0, std::as_writable_bytes(std::span(chunk))));
      if (!selected.empty()) {
        const std::vector<T> pixels = std::exchange(chunk, {});
        for (uint64_t i = 0; i < count; ++i) {
          for (const uint32_t channel : selected) chunk.push_back(pixels[i * channels_ + channel]);
        }
      }
      KeepExtremes(chunk, skip_nan);
      const std::scoped_lock lock(mutex);
      extremes.insert(extremes.end(), chunk.begin(), chunk.end());
      KeepExtremes(extremes, skip_nan);
      return settings.CheckWanted();
    };
    PRIMD_RETURN_IF_ERROR(ForEachChunk(sizes_, channels_ * sizeof(T), items(),
                                       settings.WithoutProgress(), add_chunk));
    return Operand(HostArray(
        type, {extremes.size()},
        std::string(reinterpret_cast<const char*>(extremes.data()), extremes.size() * sizeof(T))));
  });
}

}  // namespace primd::internal
