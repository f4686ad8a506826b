// The kernels for plain columns that are not alike, as those of a table: of several widths, or with
// nulls or sets. Each column takes its own branches, and many items at a time share their cost. So
// the columns do not fit in registers together, and are taken in turn.

#include <array>
#include <cstdint>

#include "kernels/histogram/cuda/plain_column.cuh"

namespace primd::kernels::gpu {
namespace {

template <bool kLinked>
class MixedColumns {
 public:
  // All threads call it.
  __device__ explicit MixedColumns(const HistogramBlock& block)
      : columns_(block.Notes<std::array<Column, kMaxAxes>>()),
        axes_(block.problem.spec.grid.axis_count),
        count_(block.cut.columns),
        size_(static_cast<uint32_t>(block.items.size())) {
    if (threadIdx.x < count_) columns_[threadIdx.x].Describe(block, threadIdx.x);
    __syncthreads();
  }

  __device__ __forceinline__ void ForEachVector(auto add) const {
    // A linked histogram's slots wait here for the marks of all columns.
    std::array<Packed, kMaxAxes> waiting;
    for (uint32_t at = threadIdx.x / kWarpSize * kWarpSize * kItems + LaneId(); at < size_;
         at += kStride) {
      Slots marks;
      for (uint32_t i = 0; i < kItems; ++i)
        marks[i] = at + i * kWarpSize < size_ ? 0 : kAllTermMarks;
      Slots slots{};
#pragma unroll 1
      for (uint32_t c = 0; c < count_; ++c) {
        const Column& column = columns_[c];
        WithElements(column, at, [&](const auto& words) {
          column.WithKeys(words, [&](const auto& keys) {
            Mark(column, keys, marks);
            if (c < axes_) AddAxis(column, keys, slots);
          });
        });
        if constexpr (kLinked) waiting[c] = Pack(slots);
      }
      if constexpr (kLinked) {
#pragma unroll 1
        for (uint32_t c = 0; c < axes_; ++c) {
          if (columns_[c].dropped != 0) add(columns_[c].Linked(Unpack(waiting[c]), marks));
        }
      } else {
        add(Kept(slots, marks));
      }
    }
  }

 private:
  static constexpr uint32_t kItems = HistogramTuning::kMixedItems;
  static constexpr uint32_t kStride = SampleTuning::kThreads * kItems;
  using Column = PlainColumn<uint64_t>;
  using Slots = std::array<uint32_t, kItems>;
  struct alignas(kVectorBytes) Packed : std::array<uint32_t, kItems / 2> {};
  static_assert(HistogramTuning::kMostPlainLinkedSlots < 1 << 16);

  __device__ static Packed Pack(const Slots& slots) {
    Packed packed;
    for (uint32_t i = 0; i < kItems / 2; ++i) packed[i] = slots[2 * i + 1] * 0x10000 + slots[2 * i];
    return packed;
  }
  __device__ static Slots Unpack(const Packed packed) {
    Slots slots;
    for (uint32_t i = 0; i < kItems; ++i) slots[i] = packed[i / 2] >> 16 * (i % 2) & 0xFFFF;
    return slots;
  }

  // A thread's items are a warp apart, so that each load is coalesced and none needs alignment.
  template <typename Element, typename Word>
  __device__ auto Load(const Column& column, uint32_t at) const {
    const Element* own = static_cast<const Element*>(column.first) + at;
    std::array<Word, kItems> words;
    if (size_ - at > (kItems - 1) * kWarpSize) {
      for (uint32_t i = 0; i < kItems; ++i) words[i] = __ldcs(own + i * kWarpSize);
    } else {
      for (uint32_t i = 0; i < kItems; ++i)
        words[i] = __ldcs(own + min(i * kWarpSize, size_ - 1 - at));
    }
    return words;
  }

  __device__ __forceinline__ void WithElements(const Column& column, uint32_t at, auto body) const {
    if (column.width == 8) return body(Load<uint64_t, uint64_t>(column, at));
    body(column.width == 4   ? Load<uint32_t, uint32_t>(column, at)
         : column.width == 2 ? Load<uint16_t, uint32_t>(column, at)
                             : Load<uint8_t, uint32_t>(column, at));
  }

  template <typename Key>
  __device__ __forceinline__ static void Mark(const Column& column,
                                              const std::array<Key, kItems>& keys, Slots& marks) {
    if (column.set == nullptr) return column.MarkOutOfRange(keys, marks);
    const Slots holds =
        AreInSet(keys, static_cast<const Key*>(column.set), static_cast<uint32_t>(column.hi));
    for (uint32_t i = 0; i < kItems; ++i) marks[i] |= holds[i] != 0 ? 0 : column.marks_if_false;
  }

  template <typename Key>
  __device__ __forceinline__ static void AddAxis(const Column& column,
                                                 const std::array<Key, kItems>& keys,
                                                 Slots& slots) {
    Slots own;
    column.Find<kLinked>(keys, [&](const Slots& found) { own = found; });
    if (column.null_slots != 0) PlaceNulls(keys, column.null_key, column.null_slots, own);
    for (uint32_t i = 0; i < kItems; ++i) slots[i] = slots[i] * column.radix + own[i];
  }

  std::array<Column, kMaxAxes>& columns_;
  uint32_t axes_;
  uint32_t count_;
  uint32_t size_;
};

}  // namespace

HistogramKernelPointer MixedColumnsKernel(uint32_t kernel) {
  return kernel == HistogramSpec::kMixedLinked ? HistogramKernel<PlainLinked<MixedColumns<true>>>
                                               : HistogramKernel<PlainCounts<MixedColumns<false>>>;
}

}  // namespace primd::kernels::gpu
