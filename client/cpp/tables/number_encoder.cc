#include "client/cpp/tables/number_encoder.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <utility>

#include "absl/random/random.h"
#include "base/formats.h"

namespace primd::internal {
namespace {

using Encoding = NumberEncoder::Encoding;

constexpr uint64_t kBlockRows = 4 << 10;    // They stay in a core's cache between passes.
constexpr uint64_t kRecodedRows = 1 << 20;  // At a time.

template <typename Visitor>
void VisitBits(ElementType type, Visitor visitor) {
  if (SizeOf(type) == 1) visitor(uint8_t{});
  if (SizeOf(type) == 2) visitor(uint16_t{});
  if (SizeOf(type) == 4) visitor(uint32_t{});
  if (SizeOf(type) == 8) visitor(uint64_t{});
}

bool IsFloat(ElementType type) {
  return Visit(type, []<typename T>(T) { return !std::is_integral_v<T>; });
}
bool IsSigned(ElementType type) { return type <= ElementType::kI64; }

Encoding UsualFor(ElementType type) {
  const uint64_t all = ~uint64_t{0} >> (64 - 8 * SizeOf(type));
  return {type, IsSigned(type) ? all / 2 + 1 : all};
}

Encoding After(Encoding clashing) {
  if (SizeOf(clashing.type) < 8)
    return UsualFor(static_cast<ElementType>(static_cast<int>(clashing.type) + 1));
  absl::BitGen random;
  return {clashing.type, absl::Uniform<uint64_t>(random)};
}

// Threads write it as they encode their parts.
struct Seen {
  std::atomic<bool> null = false;
  std::atomic<bool> clash = false;
};

// A float that has the null's bits becomes another NaN.
template <typename Bits>
void Encode(Bits* __restrict elements, const uint8_t* __restrict nulls, size_t count,
            const Encoding& encoding, Seen& seen) {
  const auto null = static_cast<Bits>(encoding.null_bits);
  if (IsFloat(encoding.type) && std::count(elements, elements + count, null) != 0)
    std::replace(elements, elements + count, null, static_cast<Bits>(null - 1));
  if (nulls == nullptr) return;
  Bits any_null = 0;
  Bits any_clash = 0;
  for (size_t i = 0; i < count; ++i) {
    const Bits is_null = nulls[i] != 0 ? std::numeric_limits<Bits>::max() : 0;
    any_null |= is_null;
    any_clash |= ~is_null & (elements[i] == null ? 1 : 0);
    elements[i] = (elements[i] & ~is_null) | (null & is_null);
  }
  if (any_null != 0 && !seen.null) seen.null = true;
  if (any_clash != 0) seen.clash = true;
}

absl::Status ReadEncoded(const Reader& values, const std::optional<Reader>& nulls,
                         const Encoding& encoding, uint64_t first, std::span<std::byte> bytes,
                         Seen& seen) {
  const size_t count = bytes.size() / SizeOf(encoding.type);
  const size_t size = SizeOf(values.type);
  if (size == SizeOf(encoding.type)) {
    PRIMD_RETURN_IF_ERROR(values.read(first * size, bytes));
  } else {
    std::vector<std::byte> narrow(count * size);
    PRIMD_RETURN_IF_ERROR(values.read(first * size, narrow));
    ConvertIntegers(values.type, narrow, encoding.type, bytes);
  }
  if (values.type == ElementType::kBool) {
    for (std::byte& truth : bytes) truth = truth == std::byte{0} ? truth : std::byte{1};
  }
  std::array<uint8_t, kBlockRows> are_null;
  if (nulls)
    PRIMD_RETURN_IF_ERROR(
        nulls->read(first, std::as_writable_bytes(std::span(are_null).first(count))));
  VisitBits(encoding.type, [&]<typename Bits>(Bits) {
    Encode(reinterpret_cast<Bits*>(bytes.data()), nulls ? are_null.data() : nullptr, count,
           encoding, seen);
  });
  return absl::OkStatus();
}

// It borrows its arguments.
Reader EncodingReader(const Reader& values, const std::optional<Reader>& nulls,
                      const Encoding& encoding, Seen& seen) {
  const size_t size = SizeOf(encoding.type);
  return {encoding.type,
          {CountOf(values.shape)},
          [&, size](uint64_t offset, std::span<std::byte> bytes) {
            for (size_t at = 0; at < bytes.size(); at += kBlockRows * size) {
              const auto block = bytes.subspan(at, std::min(kBlockRows * size, bytes.size() - at));
              PRIMD_RETURN_IF_ERROR(
                  ReadEncoded(values, nulls, encoding, (offset + at) / size, block, seen));
            }
            return absl::OkStatus();
          }};
}

}  // namespace

NumberEncoder::NumberEncoder(const Job& job, NewArray where, ElementType type, std::string format,
                             uint64_t expected_rows)
    : job_(job),
      format_(std::move(format)),
      expected_rows_(expected_rows),
      encoding_(UsualFor(type)),
      room_(job, std::move(where), expected_rows) {}

absl::Status NumberEncoder::Add(const Reader& values, const std::optional<Reader>& nulls) {
  if (CountOf(values.shape) == 0) return absl::OkStatus();
  if (nulls && encoding_.type == ElementType::kBool) encoding_ = UsualFor(ElementType::kU8);
  // Any float may have the null's bits, which matters only if another row is one.
  const bool stays = !nulls && values.type == encoding_.type && values.type != ElementType::kBool &&
                     (!IsFloat(values.type) || CountOf(values.shape) == expected_rows_);
  for (;; encoding_ = After(encoding_)) {
    Seen seen;
    PRIMD_ASSIGN_OR_RETURN(
        Array piece, room_.Put(stays ? values : EncodingReader(values, nulls, encoding_, seen)));
    if (seen.null && seen.clash) continue;
    pieces_.push_back({std::move(piece), encoding_, seen.null});
    return absl::OkStatus();
  }
}

absl::StatusOr<bool> NumberEncoder::Clashes(const Piece& piece) const {
  const ElementType type = encoding_.type;
  if (IsFloat(type) || piece.encoding.type != type ||
      (piece.has_nulls && piece.encoding == encoding_))
    return false;
  const int shift = 64 - 8 * static_cast<int>(SizeOf(type));
  const Number null = IsSigned(type)
                          ? Number(static_cast<int64_t>(encoding_.null_bits << shift) >> shift)
                          : Number(encoding_.null_bits);
  PRIMD_ASSIGN_OR_RETURN(
      const SelectResult found,
      job_.Do(SelectSource(Selected::kIndices),
              SelectOptions{.filter = RangeFilter{piece.array, null, null}, .limit = 1}));
  return found.output.host().size() != 0;
}

absl::Status NumberEncoder::Recode(const Piece& piece, std::vector<Array>& into) {
  for (uint64_t at = 0; at < piece.array.size(); at += kRecodedRows) {
    PRIMD_ASSIGN_OR_RETURN(
        const HostArray old,
        job_.Do(piece.array.Slice(at, std::min(kRecodedRows, piece.array.size() - at))));
    const std::vector<uint8_t> matches = Matches(old, piece.encoding.null_bits);
    PRIMD_ASSIGN_OR_RETURN(const Reader values, HostReaderOf(old));
    PRIMD_ASSIGN_OR_RETURN(std::optional<Reader> nulls, HostReaderOf(matches));
    if (!piece.has_nulls) nulls.reset();
    Seen seen;
    PRIMD_ASSIGN_OR_RETURN(Array recoded,
                           room_.Put(EncodingReader(values, nulls, encoding_, seen)));
    into.push_back(std::move(recoded));
  }
  return absl::OkStatus();
}

absl::StatusOr<Encoded> NumberEncoder::Finish() {
  const bool has_nulls = std::ranges::any_of(pieces_, &Piece::has_nulls);
  if (!has_nulls && format_ == "b") encoding_ = UsualFor(ElementType::kBool);
  for (size_t cleared = 0; has_nulls && cleared < pieces_.size();) {
    PRIMD_ASSIGN_OR_RETURN(const bool clashes, Clashes(pieces_[cleared]));
    if (clashes) encoding_ = After(encoding_);
    cleared = clashes ? 0 : cleared + 1;
  }
  std::vector<Array> arrays;
  for (const Piece& piece : std::exchange(pieces_, {})) {
    if (piece.has_nulls ? piece.encoding == encoding_ : piece.encoding.type == encoding_.type) {
      arrays.push_back(piece.array);
    } else {
      PRIMD_RETURN_IF_ERROR(Recode(piece, arrays));
    }
  }
  PRIMD_ASSIGN_OR_RETURN(Array values, room_.Join(encoding_.type, std::exchange(arrays, {})));
  if (has_nulls) return Encoded{std::move(values), LogicalType{format_, encoding_.null_bits}};
  if (MeaningOf(format_) <= Meaning::kBool) return Encoded{std::move(values)};
  return Encoded{std::move(values), LogicalType{format_}};
}

void ConvertIntegers(ElementType from, std::span<const std::byte> values, ElementType to,
                     std::span<std::byte> converted) {
  Visit(from, [&]<typename From>(From) {
    VisitBits(to, [&]<typename To>(To) {
      if constexpr (std::is_integral_v<From>) {
        const auto* first = reinterpret_cast<const From*>(values.data());
        std::copy_n(first, values.size() / sizeof(From), reinterpret_cast<To*>(converted.data()));
      }
    });
  });
}

std::vector<uint8_t> Matches(const HostArray& elements, uint64_t bits) {
  std::vector<uint8_t> matches(elements.size());
  VisitBits(elements.type(), [&]<typename Bits>(Bits) {
    const auto* first = reinterpret_cast<const Bits*>(elements.bytes().data());
    std::transform(first, first + matches.size(), matches.begin(),
                   [bits](Bits element) { return element == bits; });
  });
  return matches;
}

}  // namespace primd::internal
