#include "client/cpp/tables/arrow_output.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "base/formats.h"
#include "base/rounding.h"
#include "base/text.h"
#include "client/cpp/tables/labels.h"
#include "client/cpp/tables/number_encoder.h"

namespace primd {
namespace {

constexpr uint64_t kBatchBytes = 256 << 20;  // Of a stream, on average.

// What an ArrowSchema or an ArrowArray points to.
template <typename Struct>
class Parts {
 public:
  // Returns where it lies from now on.
  template <typename T>
  const T& Keep(T value) {
    const auto own = std::make_shared<const T>(std::move(value));
    kept_.push_back(own);
    return *own;
  }
  void AddBuffer(const void* buffer) { buffers_.push_back(buffer); }
  void AddChild(Owned<Struct> child) { children_.push_back(std::move(child)); }
  void SetDictionary(Owned<Struct> dictionary) { dictionary_ = std::move(dictionary); }

  // Gives them to the structure, whose other members are set.
  Owned<Struct> Finish(Struct whole) && {
    auto* const own = new Parts(std::move(*this));
    for (Owned<Struct>& child : own->children_) own->pointers_.push_back(child.get());
    whole.n_children = std::ssize(own->pointers_);
    whole.children = own->pointers_.data();
    whole.dictionary = own->dictionary_ ? own->dictionary_.get() : nullptr;
    if constexpr (std::is_same_v<Struct, ArrowArray>) {
      whole.n_buffers = std::ssize(own->buffers_);
      whole.buffers = own->buffers_.data();
    }
    whole.private_data = own;
    whole.release = [](Struct* released) {
      delete static_cast<Parts*>(released->private_data);
      released->release = nullptr;
    };
    return Owned(whole);
  }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<const void*> buffers_;
  std::vector<Owned<Struct>> children_;
  std::vector<Struct*> pointers_;
  Owned<Struct> dictionary_;
};

Owned<ArrowSchema> MakeSchema(Parts<ArrowSchema> parts, const std::string& format,
                              const std::string& name, const std::string& metadata, int64_t flags) {
  ArrowSchema schema{};
  schema.format = parts.Keep(format).c_str();
  schema.name = parts.Keep(name).c_str();
  schema.metadata = metadata.empty() ? nullptr : parts.Keep(metadata).data();
  schema.flags = flags;
  return std::move(parts).Finish(schema);
}

// Any client may have given a table its metadata, and Arrow's readers trust the sizes in that.
bool IsWellFormed(std::string_view metadata) {
  const auto take_size = [&](uint32_t& size) {
    if (metadata.size() < sizeof(size)) return false;
    std::memcpy(&size, metadata.data(), sizeof(size));
    metadata.remove_prefix(sizeof(size));
    return size <= metadata.size();
  };
  uint32_t entries = 0;
  if (!take_size(entries)) return false;
  for (uint32_t i = 0, size = 0; i < 2 * entries; ++i, metadata.remove_prefix(size)) {
    if (!take_size(size)) return false;
  }
  return true;
}

std::string IfWellFormed(const std::string& metadata) {
  return IsWellFormed(metadata) ? metadata : "";
}

// Likewise its formats, by which they would read the buffers.
absl::Status CheckFormat(const Array& column) {
  const std::string format = FormatOf(column);
  const std::optional<ElementType> type = ElementTypeOf(format);
  const LogicalType* logical = column.logical();
  const auto is_integer = [](std::optional<ElementType> own) {
    return own && own <= ElementType::kU64;
  };
  bool known = type == column.type() ||
               (is_integer(column.type()) && (is_integer(type) || type == ElementType::kBool));
  if (logical != nullptr && logical->labels) {
    const std::string& index = logical->labels->index_format;
    known = index.empty() ? MeaningOf(format) == Meaning::kLabel
                          : index.size() == 1 && is_integer(ElementTypeOf(index)) &&
                                (type || MeaningOf(format) == Meaning::kLabel);
  }
  if (column.shape().size() != 1) return internal::WrongType("an Arrow array has one axis");
  if (known && !column.is_table()) return absl::OkStatus();
  return internal::WrongType("Arrow has no type for " + NameOf(column.type()) +
                             (format.empty() ? "" : " in the format " + Quoted(format)));
}

absl::StatusOr<Owned<ArrowSchema>> FieldOf(const Column& column) {
  PRIMD_RETURN_IF_ERROR(CheckFormat(column.values));
  std::string format = FormatOf(column.values);
  int64_t flags = column.required ? 0 : ARROW_FLAG_NULLABLE;
  Parts<ArrowSchema> parts;
  const LogicalType* logical = column.values.logical();
  if (logical != nullptr && logical->labels && !logical->labels->index_format.empty()) {
    parts.SetDictionary(MakeSchema({}, format, "", "", ARROW_FLAG_NULLABLE));
    format = logical->labels->index_format;
    flags |= logical->labels->ordered ? ARROW_FLAG_DICTIONARY_ORDERED : 0;
  }
  return MakeSchema(std::move(parts), format, column.name, IfWellFormed(column.metadata), flags);
}

// A bit for each byte: whether it is 0, or else whether it is not.
std::vector<uint8_t> Packed(std::span<const std::byte> bytes, bool zeros) {
  std::vector<uint8_t> bits(CeilDiv(bytes.size(), 8) + 1);
  constexpr uint64_t kOnes = 0x0101010101010101;
  constexpr uint64_t kToTopByte = 0x0102040810204080;  // Gathers the lowest bit of each.
  const auto pack = [&](size_t at, size_t count) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], count);
    const uint64_t set = (word | ((word & 0x7F * kOnes) + 0x7F * kOnes)) >> 7 & kOnes;
    bits[at / 8] = (zeros ? set ^ kOnes : set) * kToTopByte >> 56;
  };
  const size_t whole = bytes.size() / 8 * 8;
  for (size_t at = 0; at < whole; at += 8) pack(at, 8);
  if (whole != bytes.size()) pack(whole, bytes.size() - whole);
  return bits;
}

class ArrayBuilder {
 public:
  // `nulls` has a byte for each row, or is empty.
  ArrayBuilder(uint64_t rows, const std::vector<uint8_t>& nulls) {
    array_.length = static_cast<int64_t>(rows);
    array_.null_count = std::ranges::count(nulls, 1);
    parts_.AddBuffer(array_.null_count == 0
                         ? nullptr
                         : parts_.Keep(Packed(std::as_bytes(std::span(nulls)), true)).data());
  }

  // In the type that Arrow has for them.
  void AddValues(HostArray values, ElementType type) {
    if (type == ElementType::kBool) {
      parts_.AddBuffer(parts_.Keep(Packed(values.bytes(), false)).data());
      return;
    }
    if (type == values.type()) {
      parts_.AddBuffer(parts_.Keep(std::move(values)).bytes().data());
      return;
    }
    std::vector<uint64_t> words(values.size() * SizeOf(type) / sizeof(uint64_t) + 1);
    internal::ConvertIntegers(values.type(), values.bytes(), type,
                              std::as_writable_bytes(std::span(words)));
    parts_.AddBuffer(parts_.Keep(std::move(words)).data());
  }

  absl::Status AddLabels(const LabelList& labels, const std::string& format) {
    if (const std::optional<ElementType> type = ElementTypeOf(format)) {
      if (labels.bytes.size() != labels.size() * SizeOf(*type))
        return internal::WrongType("its labels do not suit their format");
      const auto* const first = reinterpret_cast<const char*>(labels.bytes.bytes().data());
      AddValues({*type, {labels.size()}, std::string(first, labels.bytes.size())}, *type);
      return absl::OkStatus();
    }
    if (format != "U" && labels.bytes.size() > std::numeric_limits<int32_t>::max())
      return absl::OutOfRangeError(
          "its strings take over 2 GiB, which is too much for one Arrow array; read fewer rows at "
          "a time");
    if (format == "vu") {
      parts_.AddBuffer(parts_.Keep(ViewsOf(labels)).data());
    } else {
      AddValues(labels.offsets, format == "U" ? ElementType::kI64 : ElementType::kI32);
    }
    AddValues(labels.bytes, ElementType::kU8);
    if (format == "vu") parts_.AddBuffer(&parts_.Keep(labels.bytes.size()));
    return absl::OkStatus();
  }

  Parts<ArrowArray>& parts() { return parts_; }
  Owned<ArrowArray> Finish() && { return std::move(parts_).Finish(array_); }

 private:
  // Each has a size, and then the text or, if that is long, its start and where it lies.
  static std::vector<std::array<uint32_t, 4>> ViewsOf(const LabelList& labels) {
    constexpr size_t kMostInlineBytes = 12;
    std::vector<std::array<uint32_t, 4>> views(labels.size() + 1);
    for (size_t i = 0; i < labels.size(); ++i) {
      const std::string_view label = labels[i];
      const bool is_inline = label.size() <= kMostInlineBytes;
      views[i][0] = label.size();
      label.copy(reinterpret_cast<char*>(&views[i]) + sizeof(uint32_t),
                 is_inline ? label.size() : sizeof(uint32_t));
      if (!is_inline) views[i][3] = labels.offsets.values<int64_t>()[i];
    }
    return views;
  }

  ArrowArray array_{};
  Parts<ArrowArray> parts_;
};

class TableStream {
 public:
  using Read = std::function<absl::StatusOr<Owned<ArrowArray>>(const Table&)>;

  TableStream(Table table, Read read) : table_(std::move(table)), read_(std::move(read)) {
    uint64_t row_bytes = 0;
    for (const Column& column : table_.columns()) {
      const LogicalType* logical = column.values.logical();
      row_bytes += SizeOf(column.values.type());
      if (logical != nullptr && logical->labels)
        row_bytes += logical->labels->bytes / logical->labels->count;
    }
    batch_rows_ = std::max<uint64_t>(kBatchBytes / row_bytes, 1);
  }

  static TableStream& Of(ArrowArrayStream* stream) {
    return *static_cast<TableStream*>(stream->private_data);
  }

  int GetSchema(ArrowSchema& out) { return Give(SchemaOf(table_), out); }
  // An empty table has one batch too, which carries its categories.
  int GetNext(ArrowArray& out) {
    if (ended_) return Give<ArrowArray>(Owned<ArrowArray>(), out);
    while (true) {
      const uint64_t rows = std::min(batch_rows_, table_.rows() - next_row_);
      absl::StatusOr<Owned<ArrowArray>> batch = read_(table_.Slice(next_row_, rows));
      if (absl::IsOutOfRange(batch.status()) && rows > 1) {
        batch_rows_ = rows / 2;
        continue;
      }
      next_row_ += batch.ok() ? rows : 0;
      ended_ = batch.ok() && next_row_ == table_.rows();
      return Give(std::move(batch), out);
    }
  }
  const char* error() const { return error_.c_str(); }

 private:
  template <typename Struct>
  int Give(absl::StatusOr<Owned<Struct>> made, Struct& out) {
    error_ = std::string(made.status().message());
    if (made.ok()) out = made->Release();
    return made.ok() ? 0 : EIO;
  }

  const Table table_;
  const Read read_;
  uint64_t batch_rows_;
  uint64_t next_row_ = 0;
  bool ended_ = false;
  std::string error_;
};

}  // namespace

absl::StatusOr<Owned<ArrowSchema>> SchemaOf(const Array& column) { return FieldOf({"", column}); }

absl::StatusOr<Owned<ArrowSchema>> SchemaOf(const Table& table) {
  Parts<ArrowSchema> parts;
  for (const Column& column : table.columns()) {
    PRIMD_ASSIGN_OR_RETURN(Owned<ArrowSchema> field, FieldOf(column));
    parts.AddChild(std::move(field));
  }
  return MakeSchema(std::move(parts), "+s", "", IfWellFormed(table.metadata()), 0);
}

Owned<ArrowArrayStream> StreamOf(Table table, TableStream::Read read) {
  using Stream = ArrowArrayStream;
  Stream stream{
      .get_schema = [](Stream* own,
                       ArrowSchema* out) { return TableStream::Of(own).GetSchema(*out); },
      .get_next = [](Stream* own, ArrowArray* out) { return TableStream::Of(own).GetNext(*out); },
      .get_last_error = [](Stream* own) { return TableStream::Of(own).error(); },
      .release =
          [](Stream* own) {
            delete &TableStream::Of(own);
            own->release = nullptr;
          },
      .private_data = new TableStream(std::move(table), std::move(read))};
  return Owned(stream);
}

namespace internal {

absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Job& job, const Array& column) {
  PRIMD_RETURN_IF_ERROR(CheckFormat(column));
  PRIMD_ASSIGN_OR_RETURN(HostArray values, job.Do(column));
  const LogicalType logical =
      column.logical() != nullptr ? *column.logical() : LogicalType{FormatOf(column)};
  const std::vector<uint8_t> nulls =
      logical.null_bits ? Matches(values, *logical.null_bits) : std::vector<uint8_t>();
  ArrayBuilder builder(column.size(), nulls);
  if (!logical.labels) {
    builder.AddValues(std::move(values), ElementTypeOf(logical.format).value_or(column.type()));
  } else if (logical.labels->index_format.empty()) {
    PRIMD_ASSIGN_OR_RETURN(const LabelList rows, LabelsAt(job, column, column.Raw()));
    PRIMD_RETURN_IF_ERROR(builder.AddLabels(rows, logical.format));
  } else {
    PRIMD_ASSIGN_OR_RETURN(const auto labels, AllLabels(job, column));
    ArrayBuilder dictionary(labels->size(), {});
    PRIMD_RETURN_IF_ERROR(dictionary.AddLabels(*labels, logical.format));
    builder.parts().SetDictionary(std::move(dictionary).Finish());
    std::string indices(values.bytes().size(), '\0');
    const std::span<const uint32_t> codes = values.values<uint32_t>();
    if (!codes.empty() && std::ranges::max(codes) > labels->size())
      return absl::InvalidArgumentError("it has an element that is the number of no label");
    std::ranges::transform(codes, reinterpret_cast<uint32_t*>(indices.data()),
                           [](uint32_t code) { return std::max(code, 1U) - 1; });
    builder.AddValues({ElementType::kU32, values.shape(), std::move(indices)},
                      ElementTypeOf(logical.labels->index_format).value_or(ElementType::kU32));
  }
  return std::move(builder).Finish();
}

absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Job& job, const Table& table) {
  ArrayBuilder builder(table.rows(), {});
  for (const Column& column : table.columns()) {
    PRIMD_ASSIGN_OR_RETURN(Owned<ArrowArray> child, ReadArrow(job, column.values));
    builder.parts().AddChild(std::move(child));
  }
  return std::move(builder).Finish();
}

}  // namespace internal
}  // namespace primd
