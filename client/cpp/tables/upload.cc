#include "client/cpp/tables/upload.h"
#include "client/cpp/routing/room.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "base/formats.h"
#include "base/text.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/tables/arrow_input.h"
#include "client/cpp/tables/arrow_output.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

// Batches are sent together, since few bytes of one column would not keep the bus busy.
constexpr uint64_t kHeldBytes = 64 << 20;
constexpr uint64_t kHeldBytesInMemory = uint64_t{8} << 30;
constexpr uint64_t kBytesPerHeldChunk = 1 << 10;
constexpr uint64_t kHostRows = 1 << 12;  // Of strings, that are read at a time.

struct Made {
  std::string name;
  Encoded encoded;
  std::string metadata{};
  bool required = false;
};

absl::Status InColumn(const std::string& name, const absl::Status& status) {
  if (!absl::IsInvalidArgument(status)) return status;
  return Reworded(status, absl::StrCat("the column ", Quoted(name), ": ", status.message()));
}

// So that nothing is uploaded in vain.
absl::Status CheckNames(const std::vector<std::string>& names) {
  if (names.empty() || names.size() > kMaxColumns) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the table has ", names.size(), " columns; it must have from 1 to ", kMaxColumns));
  }
  for (std::set<std::string> seen; const std::string& name : names) {
    if (!seen.insert(name).second)
      return absl::InvalidArgumentError("two columns are called " + Quoted(name) + "; rename one");
    if (!IsUtf8(name))
      return absl::InvalidArgumentError("the column's name " + Quoted(name) + " is not UTF-8");
  }
  return absl::OkStatus();
}

// The first array settles the replica and the device of all, before their sizes are known.
absl::StatusOr<Array> AnchorFor(const Job& job, const NewArray& where, size_t columns,
                                std::optional<uint64_t> rows) {
  if (where.near) return *where.near;
  const auto bytes = rows ? std::optional(*rows * columns * sizeof(uint64_t)) : std::nullopt;
  return CreateAnchor(job.core, where, bytes, job.settings);
}

absl::StatusOr<Table> CreateTable(const Job& job, const std::vector<Made>& columns,
                                  const std::string& metadata) {
  v1::CreateTableRequest request;
  request.set_metadata(metadata);
  request.set_lease_seconds(job.core.lease_seconds());
  for (const auto& [name, encoded, its_metadata, required] : columns) {
    v1::NewColumn& column = *request.add_columns();
    v1::ColumnInfo& info = *column.mutable_info();
    info.set_name(name);
    info.set_metadata(its_metadata);
    info.set_required(required);
    PRIMD_RETURN_IF_ERROR(Access::SetSlice(encoded.values, *column.mutable_values()));
    if (encoded.logical) SetLogicalType(*encoded.logical, *info.mutable_logical());
    if (!encoded.label_offsets || !encoded.label_bytes) continue;
    SetHandle(encoded.label_offsets->handle(), *column.mutable_label_offsets()->mutable_handle());
    SetHandle(encoded.label_bytes->handle(), *column.mutable_label_bytes()->mutable_handle());
  }
  PRIMD_ASSIGN_OR_RETURN(const auto response, job.core.Call(std::move(request), job.settings));
  PRIMD_ASSIGN_OR_RETURN(const Array made,
                         job.core.Hold(response.array(), response.array().handle().id()));
  return Table::Of(made);
}

// Takes the batches of a table or, unless its schema is a struct, the chunks of one column.
class ArrowUpload {
 public:
  ArrowUpload(const Job& job, const ArrowSchema& schema, const TableOptions& options)
      : job_(job), options_(options), is_table_(std::string_view(schema.format) == "+s") {
    if (is_table_) {
      fields_.assign(schema.children, schema.children + schema.n_children);
    } else {
      fields_ = {&schema};
    }
    for (const ArrowSchema* field : fields_)
      names_.emplace_back(field->name != nullptr ? field->name : "");
  }

  // The fields become one column of this name.
  absl::Status Rename(const std::string& name) {
    names_ = {name};
    return is_table_ ? WrongType("it is a table, or holds structs") : absl::OkStatus();
  }

  absl::Status Open() {
    PRIMD_RETURN_IF_ERROR(CheckNames(names_));
    PRIMD_ASSIGN_OR_RETURN(const Array anchor,
                           AnchorFor(job_, options_.where, names_.size(), options_.rows));
    const NewArray where{.near = anchor};
    return ForEachColumn([&](size_t i) {
      PRIMD_ASSIGN_OR_RETURN(auto input,
                             ArrowInput::For(*fields_[i], job_, where, options_.rows.value_or(0)));
      inputs_.push_back(std::move(input));
      return absl::OkStatus();
    });
  }

  // The batch must live until Finish.
  absl::Status Add(const ArrowArray& batch) {
    if (is_table_ && std::cmp_not_equal(batch.n_children, fields_.size()))
      return absl::InvalidArgumentError("a batch has other columns than the schema");
    for (int64_t row = 0; is_table_ && Chunk(batch).MayHaveNulls() && row < batch.length; ++row) {
      if (Chunk(batch).IsNull(row)) return WrongType("a whole row is null; drop such rows");
    }
    return ForEachColumn([&](size_t i) {
      PRIMD_ASSIGN_OR_RETURN(
          const uint64_t bytes,
          inputs_[i]->Add(is_table_ ? Chunk(*batch.children[i], batch.offset, batch.length)
                                    : Chunk(batch)));
      held_bytes_ += bytes + kBytesPerHeldChunk;
      return absl::OkStatus();
    });
  }

  absl::Status AddAll(ArrowArrayStream& stream) {
    while (true) {
      PRIMD_RETURN_IF_ERROR(job_.settings.CheckWanted());
      auto& batch = held_.emplace_back();
      if (stream.get_next(&stream, batch.get()) != 0) return FailureOf(stream);
      if (!batch) return absl::OkStatus();
      PRIMD_RETURN_IF_ERROR(Add(*batch));
      if (held_bytes_ >= (options_.rows ? kHeldBytesInMemory : kHeldBytes))
        PRIMD_RETURN_IF_ERROR(Send());
    }
  }

  absl::StatusOr<std::vector<Made>> Finish() {
    PRIMD_RETURN_IF_ERROR(Send());
    std::vector<Made> made;
    PRIMD_RETURN_IF_ERROR(ForEachColumn([&](size_t i) {
      PRIMD_ASSIGN_OR_RETURN(Encoded encoded, inputs_[i]->Finish());
      made.push_back({names_[i], std::move(encoded), MetadataOf(*fields_[i]),
                      is_table_ && (fields_[i]->flags & ARROW_FLAG_NULLABLE) == 0});
      return absl::OkStatus();
    }));
    return made;
  }

  bool is_table() const { return is_table_; }

  static absl::Status FailureOf(ArrowArrayStream& stream) {
    const char* const message = stream.get_last_error(&stream);
    return absl::InvalidArgumentError(absl::StrCat(
        "the table could not be read: ", message != nullptr ? message : "no cause is given"));
  }

 private:
  absl::Status ForEachColumn(const std::function<absl::Status(size_t)>& body) const {
    for (size_t i = 0; i < fields_.size(); ++i) PRIMD_RETURN_IF_ERROR(InColumn(names_[i], body(i)));
    return absl::OkStatus();
  }

  absl::Status Send() {
    PRIMD_RETURN_IF_ERROR(ForEachColumn([&](size_t i) { return inputs_[i]->Send(); }));
    held_.clear();
    held_bytes_ = 0;
    return absl::OkStatus();
  }

  const Job& job_;
  const TableOptions& options_;
  const bool is_table_;
  std::vector<const ArrowSchema*> fields_;
  std::vector<std::string> names_;
  std::vector<std::unique_ptr<ArrowInput>> inputs_;
  std::deque<Owned<ArrowArray>> held_;  // Chunks point to them, so they may not move.
  uint64_t held_bytes_ = 0;
};

absl::StatusOr<Owned<ArrowSchema>> SchemaIn(ArrowArrayStream& stream) {
  Owned<ArrowSchema> schema;
  if (stream.release == nullptr) return absl::InvalidArgumentError("the stream has been used up");
  if (stream.get_schema(&stream, schema.get()) != 0) return ArrowUpload::FailureOf(stream);
  return schema;
}

template <typename T>
absl::Status ReadInto(const Reader& reader, uint64_t first, T& elements) {
  return reader.read(first * sizeof(elements[0]), std::as_writable_bytes(std::span(elements)));
}

absl::StatusOr<Encoded> PutStrings(const Job& job, const NewArray& where, const std::string& format,
                                   const Reader& ends, const Reader& text,
                                   const std::optional<Reader>& nulls) {
  const uint64_t rows = CountOf(ends.shape);
  LabelEncoder encoder(job, where, format, {}, rows);
  std::string bytes;
  for (uint64_t first = 0, start = 0; first < rows; first += kHostRows) {
    std::vector<uint64_t> own(std::min(kHostRows, rows - first));
    std::vector<uint8_t> are_null(own.size());
    PRIMD_RETURN_IF_ERROR(ReadInto(ends, first, own));
    if (nulls) PRIMD_RETURN_IF_ERROR(ReadInto(*nulls, first, are_null));
    if (own.front() < start || !std::ranges::is_sorted(own) || own.back() > BytesOf(text))
      return absl::InvalidArgumentError("its values must not decrease, or lie beyond its text");
    bytes.resize(own.back() - start);
    PRIMD_RETURN_IF_ERROR(ReadInto(text, start, bytes));
    std::string_view rest = bytes;
    for (size_t i = 0; i < own.size(); ++i) {
      const std::string_view label = rest.substr(0, own[i] - std::exchange(start, own[i]));
      encoder.AddRow(are_null[i] != 0 ? LabelEncoder::kNullCode : encoder.CodeOf(label));
      rest.remove_prefix(label.size());
    }
    PRIMD_RETURN_IF_ERROR(encoder.SendIfFull());
  }
  return encoder.Finish();
}

absl::StatusOr<Encoded> PutColumn(const Job& job, const NewArray& where, const HostColumn& column) {
  PRIMD_ASSIGN_OR_RETURN(const Reader values, HostReaderOf(column.values));
  if (values.shape.size() != 1) return absl::InvalidArgumentError("it must have one axis");
  std::optional<Reader> nulls;
  if (column.nulls) {
    PRIMD_ASSIGN_OR_RETURN(nulls, HostReaderOf(*column.nulls));
    if (SizeOf(nulls->type) != 1 || nulls->shape != values.shape)
      return absl::InvalidArgumentError("its nulls must be a bool for each row");
  }
  const std::string format = column.format.empty() ? FormatOf(values.type) : column.format;
  if (column.text && MeaningOf(format) == Meaning::kLabel && values.type == ElementType::kI64) {
    PRIMD_ASSIGN_OR_RETURN(const Reader text, HostReaderOf(*column.text));
    return PutStrings(job, where, format, values, text, nulls);
  }
  if (ElementTypeOf(format) != values.type) {
    return WrongType(absl::StrCat("it holds ", NameOf(values.type), ", which ",
                                  format.empty() ? "Arrow lacks; convert it to f32"
                                                 : "does not suit the format " + Quoted(format)));
  }
  NumberEncoder encoder(job, where, values.type, format, values.shape[0]);
  PRIMD_RETURN_IF_ERROR(encoder.Add(values, nulls));
  return encoder.Finish();
}

absl::StatusOr<Encoded> PutColumn(const Job& job, const NewArray& where, const Array& column) {
  if (column.shape().size() != 1 || FormatOf(column).empty())
    return WrongType("it must have one axis, and a type that Arrow has");
  const Description* known = Access::DescriptionOf(column);
  if (known != nullptr && known->column && known->rows == column.size()) return Encoded{column};
  const std::vector<uint64_t> start = {0};
  const std::vector<uint64_t> size = {column.size() * SizeOf(column.type())};
  PRIMD_ASSIGN_OR_RETURN(
      const MemcpyResult copy,
      job.Do(Operand(column), CopySelection(start, size), MemcpyOptions{.output_to = where}));
  return Encoded{copy.output.array()};
}

absl::StatusOr<Made> PutColumn(const Job& job, const NewArray& where, const NewColumn& column) {
  const auto* const borrowed = std::get_if<ArrowColumn>(&column.source);
  ArrowArrayStream* const* const stream = std::get_if<ArrowArrayStream*>(&column.source);
  if (borrowed == nullptr && stream == nullptr) {
    const auto* const host = std::get_if<HostColumn>(&column.source);
    absl::StatusOr<Encoded> encoded = host != nullptr
                                          ? PutColumn(job, where, *host)
                                          : PutColumn(job, where, std::get<Array>(column.source));
    PRIMD_RETURN_IF_ERROR(InColumn(column.name, encoded.status()));
    return Made{column.name, *std::move(encoded)};
  }
  Owned<ArrowSchema> own;
  if (stream != nullptr) {
    PRIMD_ASSIGN_OR_RETURN(own, SchemaIn(**stream));
  }
  const TableOptions options{where};
  ArrowUpload upload(job, stream != nullptr ? *own : *borrowed->schema, options);
  PRIMD_RETURN_IF_ERROR(InColumn(column.name, upload.Rename(column.name)));
  PRIMD_RETURN_IF_ERROR(upload.Open());
  PRIMD_RETURN_IF_ERROR(stream != nullptr ? upload.AddAll(**stream) : upload.Add(*borrowed->array));
  PRIMD_ASSIGN_OR_RETURN(std::vector<Made> made, upload.Finish());
  return std::move(made.front());
}

absl::StatusOr<bool> AreApart(const Job& job, const Array& one, const Array& other) {
  if (one.handle().address != other.handle().address) return true;
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, job.core.GetSizes(job.settings));
  if (sizes.devices == 1) return false;
  PRIMD_ASSIGN_OR_RETURN(const auto its, job.core.directory().Find(one.handle(), 0, job.settings));
  PRIMD_ASSIGN_OR_RETURN(const auto others,
                         job.core.directory().Find(other.handle(), 0, job.settings));
  return its.device() != others.device();
}

// One that is resident on another device goes by way of the host.
absl::StatusOr<Made> PutColumnNear(const Job& job, const Array& near, const NewColumn& column) {
  const NewArray where{.near = near};
  const auto* const resident = std::get_if<Array>(&column.source);
  if (resident == nullptr) return PutColumn(job, where, column);
  PRIMD_ASSIGN_OR_RETURN(const bool are_apart, AreApart(job, *resident, near));
  if (!are_apart) return PutColumn(job, where, column);
  PRIMD_ASSIGN_OR_RETURN(const Owned<ArrowSchema> schema, SchemaOf(*resident));
  PRIMD_ASSIGN_OR_RETURN(const Owned<ArrowArray> values, ReadArrow(job, *resident));
  return PutColumn(job, where, NewColumn{column.name, ArrowColumn{&*schema, &*values}});
}

}  // namespace

absl::StatusOr<Table> PutTable(const Job& job, ArrowArrayStream& stream,
                               const TableOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(const Owned<ArrowSchema> schema, SchemaIn(stream));
  ArrowUpload upload(job, *schema, options);
  PRIMD_RETURN_IF_ERROR(upload.Open());
  PRIMD_RETURN_IF_ERROR(upload.AddAll(stream));
  PRIMD_ASSIGN_OR_RETURN(const std::vector<Made> made, upload.Finish());
  return CreateTable(job, made, upload.is_table() ? MetadataOf(*schema) : "");
}

absl::StatusOr<Table> PutTable(const Job& job, const std::vector<NewColumn>& columns,
                               NewArray where) {
  std::vector<std::string> names;
  std::optional<uint64_t> rows;
  for (const NewColumn& column : columns) {
    if (const auto* host = std::get_if<HostColumn>(&column.source))
      rows = Measure(host->values).count;
    names.push_back(column.name);
    const auto* resident = std::get_if<Array>(&column.source);
    if (resident != nullptr && !IsTied(where)) where = {.near = *resident};
  }
  PRIMD_RETURN_IF_ERROR(CheckNames(names));
  PRIMD_ASSIGN_OR_RETURN(const Array anchor, AnchorFor(job, where, columns.size(), rows));
  std::vector<Made> made;
  for (const NewColumn& column : columns) {
    PRIMD_ASSIGN_OR_RETURN(Made one, PutColumnNear(job, anchor, column));
    made.push_back(std::move(one));
  }
  return CreateTable(job, made, "");
}

absl::StatusOr<Table> JoinColumns(const Job& job, const std::vector<Column>& columns,
                                  const std::string& metadata) {
  std::vector<Made> made;
  made.reserve(columns.size());
  for (const auto& [name, values, its_metadata, required] : columns)
    made.push_back({name, {values}, its_metadata, required});
  return CreateTable(job, made, metadata);
}

}  // namespace primd::internal
