#include "client/cpp/tables/arrow_input.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/formats.h"
#include "base/text.h"

namespace primd::internal {
namespace {

constexpr uint64_t kRowsBetweenSends = 1 << 10;

template <typename T>
T Load(const void* unaligned) {
  T value;
  std::memcpy(&value, unaligned, sizeof(T));
  return value;
}

// Calls `body(key, value)` for each entry, and returns where they end.
const char* ForEachEntry(const char* metadata, const auto& body) {
  if (metadata == nullptr) return nullptr;
  const char* at = metadata + sizeof(int32_t);
  const auto next = [&at] {
    const std::string_view text(at + sizeof(int32_t), Load<int32_t>(at));
    at = text.data() + text.size();
    return text;
  };
  for (auto left = Load<int32_t>(metadata); left > 0; --left) {
    const std::string_view key = next();
    body(key, next());
  }
  return at;
}

absl::Status CheckType(const ArrowSchema& values) {
  std::string type;
  ForEachEntry(values.metadata, [&](std::string_view key, std::string_view value) {
    if (key == "ARROW:extension:name") type = "the extension type " + Quoted(value);
  });
  const std::string_view format = values.format;
  const bool known = ElementTypeOf(format) || MeaningOf(format) == Meaning::kLabel;
  if (type.empty() && known) return absl::OkStatus();
  constexpr auto kKinds =
      std::to_array<std::pair<const char*, const char*>>({{"d:", "decimals"},
                                                          {"tt", "times of day"},
                                                          {"ti", "intervals"},
                                                          {"+s", "structs"},
                                                          {"+m", "maps"},
                                                          {"+u", "unions"},
                                                          {"+r", "encoded runs"},
                                                          {"+", "lists"},
                                                          {"n", "only nulls, without a type"},
                                                          {"", "binary values"}});
  for (const auto& [prefix, kind] : kKinds) {
    if (type.empty() && format.starts_with(prefix)) type = kind;
  }
  return WrongType(absl::StrCat("it holds ", type,
                                "; drop it, or cast it to numbers, bools, dates, timestamps, "
                                "durations, categories or strings"));
}

// The bytes of a value that is not null.
class Values {
 public:
  Values(const Chunk& chunk, const std::string& format)
      : chunk_(chunk), kind_(format.front()), type_(ElementTypeOf(format)) {}

  std::string_view operator[](uint64_t row) const {
    constexpr size_t kViewBytes = 16;
    constexpr size_t kMostInlineBytes = 12;
    const uint64_t at = chunk_.first + row;
    if (kind_ == 'u') return Between(chunk_.Buffer<int32_t>(1) + at);
    if (kind_ == 'U') return Between(chunk_.Buffer<int64_t>(1) + at);
    if (kind_ == 'b') return {chunk_.Bit(1, row) ? "\1" : "\0", 1};
    if (type_) return {chunk_.Buffer<char>(1) + at * SizeOf(*type_), SizeOf(*type_)};
    const char* const view = chunk_.Buffer<char>(1) + at * kViewBytes;
    const auto [size, prefix, buffer, offset] = Load<std::array<uint32_t, 4>>(view);
    return {
        size <= kMostInlineBytes ? view + sizeof(size) : chunk_.Buffer<char>(2 + buffer) + offset,
        size};
  }

 private:
  std::string_view Between(const auto* offsets) const {
    return {chunk_.Buffer<char>(2) + offsets[0], static_cast<size_t>(offsets[1] - offsets[0])};
  }

  const Chunk& chunk_;
  const char kind_;
  const std::optional<ElementType> type_;
};

// Reads across chunks, each with `read(chunk, first row, bytes)`.
Reader ReaderOf(std::span<const Chunk> chunks, ElementType type, auto read) {
  auto ends = std::make_shared<std::vector<uint64_t>>();
  for (uint64_t end = 0; const Chunk& chunk : chunks) ends->push_back(end += chunk.rows);
  return {
      type, {ends->back()}, [=, size = SizeOf(type)](uint64_t offset, std::span<std::byte> bytes) {
        for (uint64_t row = offset / size; !bytes.empty();) {
          const auto end = std::ranges::upper_bound(*ends, row);
          const Chunk& chunk = chunks[end - ends->begin()];
          const uint64_t count = std::min<uint64_t>(*end - row, bytes.size() / size);
          read(chunk, chunk.rows - (*end - row), bytes.first(count * size));
          bytes = bytes.subspan(count * size);
          row += count;
        }
        return absl::OkStatus();
      }};
}

// A byte for each bit of a buffer, which is 1 if that is `wanted`.
void Unpack(const Chunk& chunk, int buffer, uint64_t row, bool wanted, std::span<std::byte> bytes) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (size_t i = 0; i < bytes.size();) {
    if ((chunk.first + row + i) % 8 != 0 || bytes.size() - i < 8) {
      bytes[i] = std::byte{chunk.Bit(buffer, row + i) == wanted};
      ++i;
      continue;
    }
    const uint8_t bits =
        chunk.Buffer<uint8_t>(buffer)[(chunk.first + row + i) / 8] ^ (wanted ? 0 : 0xFF);
    // Each byte keeps its own bit, which the sum then carries to its top.
    const uint64_t spread = ((bits * kOnes & 0x8040201008040201) + 0x7F * kOnes) >> 7 & kOnes;
    std::memcpy(&bytes[std::exchange(i, i + 8)], &spread, sizeof(spread));
  }
}

bool IsSame(const Chunk& a, const Chunk& b) {
  const auto buffers = [](const Chunk& chunk) {
    return std::span(chunk.array->buffers, chunk.array->n_buffers);
  };
  return a.first == b.first && a.rows == b.rows && std::ranges::equal(buffers(a), buffers(b));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ArrowInput>> ArrowInput::For(const ArrowSchema& field,
                                                            const Job& job, const NewArray& where,
                                                            uint64_t expected_rows) {
  const ArrowSchema& values = field.dictionary != nullptr ? *field.dictionary : field;
  PRIMD_RETURN_IF_ERROR(CheckType(field));
  PRIMD_RETURN_IF_ERROR(CheckType(values));
  if (values.dictionary != nullptr) return WrongType("it is a dictionary of dictionaries");
  auto input = std::make_unique<ArrowInput>();
  input->format_ = values.format;
  const std::optional<ElementType> type = ElementTypeOf(field.format);
  input->type_ = type.value_or(ElementType::kU8);
  LogicalType::Labels labels;
  if (field.dictionary != nullptr) {
    input->has_categories_ = true;
    input->is_ordered_ = (field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
    labels = {.index_format = field.format, .ordered = input->is_ordered_};
  }
  if (type && field.dictionary == nullptr) {
    input->numbers_ =
        std::make_unique<NumberEncoder>(job, where, *type, input->format_, expected_rows);
  } else {
    input->labels_ = std::make_unique<LabelEncoder>(job, where, input->format_, std::move(labels),
                                                    expected_rows);
  }
  return input;
}

absl::StatusOr<uint64_t> ArrowInput::Add(const Chunk& chunk) {
  uint64_t bytes = chunk.rows * sizeof(int64_t);
  if (labels_) {
    PRIMD_RETURN_IF_ERROR(has_categories_ ? AddCategories(chunk, bytes) : AddStrings(chunk, bytes));
  } else if (chunk.rows != 0) {
    waiting_.push_back(chunk);
  }
  return bytes;
}

absl::Status ArrowInput::AddStrings(const Chunk& chunk, uint64_t& bytes) {
  const Values values(chunk, format_);
  for (uint64_t row = 0; row < chunk.rows; ++row) {
    if (row % kRowsBetweenSends == 0) PRIMD_RETURN_IF_ERROR(labels_->SendIfFull());
    if (chunk.IsNull(row)) {
      labels_->AddRow(LabelEncoder::kNullCode);
      continue;
    }
    const std::string_view label = values[row];
    labels_->AddRow(labels_->CodeOf(label));
    bytes += label.size();
  }
  return absl::OkStatus();
}

absl::Status ArrowInput::AddCategories(const Chunk& chunk, uint64_t& bytes) {
  const Chunk dictionary(*chunk.array->dictionary);
  if (!dictionary_ || !IsSame(*dictionary_, dictionary)) {
    const Values values(dictionary, format_);
    codes_.assign(dictionary.rows, LabelEncoder::kNullCode);
    for (uint64_t entry = 0, last = 0; entry < dictionary.rows; ++entry) {
      if (dictionary.IsNull(entry)) continue;
      codes_[entry] = labels_->CodeOf(values[entry]);
      bytes += sizeof(int64_t) + values[entry].size();
      if (is_ordered_ && codes_[entry] < std::exchange(last, codes_[entry]))
        return absl::InvalidArgumentError(
            "its chunks order their categories in different ways; give them one dictionary");
    }
    dictionary_ = dictionary;
  }
  return Visit(type_, [&]<typename Index>(Index) {
    for (uint64_t row = 0; row < chunk.rows; ++row) {
      if (row % kRowsBetweenSends == 0) PRIMD_RETURN_IF_ERROR(labels_->SendIfFull());
      const auto entry = static_cast<uint64_t>(chunk.Buffer<Index>(1)[chunk.first + row]);
      const bool is_null = chunk.IsNull(row);
      if (!is_null && entry >= codes_.size())
        return absl::InvalidArgumentError("it has an index that lies outside its dictionary");
      labels_->AddRow(is_null ? LabelEncoder::kNullCode : codes_[entry]);
    }
    return absl::OkStatus();
  });
}

absl::Status ArrowInput::Send() {
  dictionary_.reset();
  const std::vector<Chunk> chunks = std::exchange(waiting_, {});
  if (chunks.empty()) return absl::OkStatus();
  using Bytes = std::span<std::byte>;
  const auto read_values = [type = type_](const Chunk& chunk, uint64_t row, Bytes bytes) {
    if (type == ElementType::kBool) {
      Unpack(chunk, 1, row, true, bytes);
    } else {
      std::memcpy(bytes.data(), chunk.Buffer<char>(1) + (chunk.first + row) * SizeOf(type),
                  bytes.size());
    }
  };
  const auto read_nulls = [](const Chunk& chunk, uint64_t row, Bytes bytes) {
    if (chunk.MayHaveNulls()) {
      Unpack(chunk, 0, row, false, bytes);
    } else {
      std::ranges::fill(bytes, std::byte{0});
    }
  };
  std::optional<Reader> nulls;
  if (std::ranges::any_of(chunks, &Chunk::MayHaveNulls))
    nulls = ReaderOf(chunks, ElementType::kBool, read_nulls);
  return numbers_->Add(ReaderOf(chunks, type_, read_values), nulls);
}

std::string MetadataOf(const ArrowSchema& field) {
  const char* const end = ForEachEntry(field.metadata, [](auto /*key*/, auto /*value*/) {});
  return end == nullptr ? "" : std::string(field.metadata, end);
}

}  // namespace primd::internal
