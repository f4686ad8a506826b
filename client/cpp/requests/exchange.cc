// All of Exchange but the operations that have files of their own.

#include "client/cpp/requests/exchange.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "client/cpp/chunking/scan_chunks.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/routing/room.h"
#include "client/cpp/routing/sharing.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/shared_region.h"

namespace primd::internal {

absl::Status CheckOneKindOfSegments(const ScanOptions& options) {
  const int kinds = int{options.offsets.has_value()} + int{options.keys.has_value()} +
                    int{options.axis.has_value()};
  if (kinds <= 1) return absl::OkStatus();
  return absl::InvalidArgumentError("a scan may have only one of offsets, keys and axis");
}

v1::ElementType ToProto(std::optional<ElementType> type) {
  return type ? static_cast<v1::ElementType>(*type) : v1::ELEMENT_TYPE_UNSPECIFIED;
}

void SetNumber(const Number& number, v1::Number& message) {
  if (const auto* value = std::get_if<int64_t>(&number)) message.set_int_value(*value);
  if (const auto* value = std::get_if<uint64_t>(&number)) message.set_uint_value(*value);
  if (const auto* value = std::get_if<double>(&number)) message.set_double_value(*value);
}

bool StaysThere(const Placement& placement) {
  return std::holds_alternative<NewArray>(placement) || std::holds_alternative<Array>(placement) ||
         std::holds_alternative<SharedArray>(placement);
}

void Exchange::Set(const Operand& input, const ScanOptions& options, v1::ScanRequest& request) {
  Set(input, *request.mutable_input(), Way::kSlot);
  if (const auto* array = Access::As<Array>(input);
      array != nullptr && !StaysThere(options.output_to) && !in_run_)
    fetched_bytes_ = array->size() * SizeOf(array->type());
  // Most small scans are spared the words for it.
  if (const Sizes* sizes = core_.known_sizes();
      sizes != nullptr && !in_run_ && !host_operands_.empty() && !options.offsets && !options.axis)
    may_overflow_ =
        (CountOf(host_operands_.back().reader.shape) + 1) * sizeof(uint64_t) > sizes->message_bytes;
  request.set_op(static_cast<v1::ScanOp>(options.op));
  request.set_exclusive(options.exclusive);
  request.set_result_type(ToProto(options.result_type));
  Set(Resolved(options.output_to), *request.mutable_output_to());
  ExpectOutput(input, options, *request.mutable_output_to());
  request.set_carry(options.carry);
  request.set_return_carry(options.return_carry);
  request.set_reverse(options.reverse);
  request.set_skip_nan(options.skip_nan);
  if (options.initial) SetNumber(*options.initial, *request.mutable_initial());
  request.set_include_total(options.include_total);
  if (!std::holds_alternative<std::monostate>(options.total_to))
    Set(options.total_to, *request.mutable_total_to());

  status_.Update(CheckOneKindOfSegments(options));
  if (options.offsets) {
    Set(*options.offsets, *request.mutable_offsets());
  } else if (options.keys) {
    Set(*options.keys, *request.mutable_keys(), Way::kSlot);
  } else if (options.axis) {
    request.set_axis(*options.axis);
  }
}

// With a total for each segment its size is not plain, or the server keeps it on the device.
void Exchange::ExpectOutput(const Operand& input, const ScanOptions& options,
                            v1::Placement& message) {
  const bool segmented = options.offsets || options.keys || options.axis;
  const bool has_totals =
      options.include_total || !std::holds_alternative<std::monostate>(options.total_to);
  if (!may_block_ || in_run_ || StaysThere(options.output_to) || (segmented && has_totals)) return;
  const auto expect = [&](ElementType type, const Shape& shape) {
    payload_.Expect(
        CountOf(ScanResultShapeOf(shape, options)) * SizeOf(ScanResultTypeOf(type, options)),
        *message.mutable_response());
  };
  if (const auto* array = Access::As<Array>(input)) {
    expect(array->type(), array->shape());
  } else if (!host_operands_.empty()) {
    expect(host_operands_.front().reader.type, host_operands_.front().reader.shape);
  }
}

void Exchange::Set(const Array& array, v1::ArrayRef& message) {
  arrays_.push_back(array);
  SetHandle(array.handle(), *message.mutable_handle());
}

void Exchange::Set(const Array& array, v1::ReadArrayRequest& request) {
  Set(array, *request.mutable_slice());
  fetched_bytes_ = array.size() * SizeOf(array.type());
}

void Exchange::Set(const Array& array, const SharedArray& into, v1::ReadArrayRequest& request) {
  Set(array, *request.mutable_slice());
  Set(into, *request.mutable_into_shared());
  shared_.back().written = true;
}

void Exchange::Set(const Operand& values, const Array& into, v1::WriteArrayRequest& request) {
  changes_arrays_ = true;
  Set(into, *request.mutable_into());
  Set(values, *request.mutable_values(), Way::kSlot);
}

void Exchange::Set(const Operand& operand, v1::Operand& message, Way way) {
  if (const auto* array = Access::As<Array>(operand)) {
    Set(*array, *message.mutable_resident());
    message.mutable_shape()->Add(array->shape().begin(), array->shape().end());
  }
  if (const auto* shared = Access::As<SharedArray>(operand)) {
    Set(*shared, *message.mutable_shared());
    message.mutable_shape()->Add(shared->shape().begin(), shared->shape().end());
  }
  if (const auto* result = Access::As<StepResult>(operand)) {
    message.mutable_step()->set_index(result->index);
    message.mutable_step()->set_field(Utf8("a step's field", result->field));
  }
  absl::StatusOr<std::optional<Reader>> reader = Access::ReaderOf(operand);
  status_.Update(reader.status());
  if (std::optional<Reader> host = std::move(reader).value_or(std::nullopt))
    host_operands_.push_back({*std::move(host), &message, way});
}

void Exchange::Set(const Array& array, v1::ArraySlice& message) {
  arrays_.push_back(array);
  status_.Update(Access::SetSlice(array, message));
}

void Exchange::Set(const SharedArray& array, v1::SharedSlice& message) {
  shared_.push_back({array, &message});
}

void Exchange::Set(const NewArray& where, v1::NewArray& message) {
  Utf8("for_name", where.for_name);
  SetNewArray(core_, where, message);
  makes_arrays_ = true;
  if (IsGiven(where)) home_ = where;
}

void Exchange::Set(const Placement& placement, v1::Placement& message) {
  if (const auto* where = std::get_if<NewArray>(&placement)) {
    Set(*where, *message.mutable_new_array());
  } else if (const auto* array = std::get_if<Array>(&placement)) {
    changes_arrays_ = true;
    Set(*array, *message.mutable_into());
  } else if (const auto* shared = std::get_if<SharedArray>(&placement)) {
    Set(*shared, *message.mutable_into_shared());
    shared_.back().written = true;
  } else if (!std::holds_alternative<std::monostate>(placement)) {
    v1::InResponse& response = *message.mutable_response();
    if (may_overflow_) SetNewArray(core_, {}, *response.mutable_overflow());
  }
}

void Exchange::Set(const Placement& placement, uint64_t bytes, v1::Placement& message) {
  Set(placement, message);
  if (may_take_room_ && !in_run_ && message.has_response() && bytes >= kLeastSlotBytes)
    large_results_.emplace_back(&message, bytes);
}

std::string Exchange::Utf8(const char* field, const std::string& text) {
  if (!IsUtf8(text))
    status_.Update(absl::InvalidArgumentError(absl::StrCat(field, " is not UTF-8; it must be")));
  return text;
}

uint64_t Exchange::CarriedBytes() const {
  uint64_t bytes = step_bytes_ + fetched_bytes_;
  for (const HostOperand& operand : host_operands_) bytes += BytesOf(operand.reader);
  return bytes;
}

// Each replica would refuse the other's arrays, and neither could say why.
absl::Status Exchange::CheckOneReplica() const {
  const std::string* first = nullptr;
  const std::string* other = nullptr;
  const auto note = [&](const std::string& address) {
    if (first == nullptr) first = &address;
    if (address != *first) other = &address;
  };
  for (const Array& array : arrays_) note(array.handle().address);
  for (const SharedUse& use : shared_) note(Access::ReplicaOf(use.array));
  if (other == nullptr) return absl::OkStatus();
  return Refusal(
      absl::StatusCode::kFailedPrecondition, "OTHER_REPLICA",
      absl::StrCat(
          "the operands live on different replicas, ", Printable(*first), " and ",
          Printable(*other),
          "; arrays that are used together need names of one group, or to be put near each other"));
}

bool Exchange::must_block() const {
  const auto is_shared = [](const SharedUse& use) {
    return Access::RegionOf(use.array).IsShared(use.array.bytes());
  };
  return status_.ok() && (!home_.for_name.empty() || !std::ranges::all_of(shared_, is_shared));
}

absl::Status Exchange::Seal() {
  PRIMD_RETURN_IF_ERROR(status_);
  PRIMD_RETURN_IF_ERROR(CheckOneReplica());
  if (may_block_) {
    PRIMD_RETURN_IF_ERROR(UploadWhatDoesNotFit());
    PRIMD_RETURN_IF_ERROR(TakeRoom());
    for (const SharedUse& use : shared_)
      PRIMD_RETURN_IF_ERROR(ShareAgain(core_, use.array, settings_));
  }
  for (SharedUse& use : shared_) {
    Access::SetSlice(use.array, *use.message);
    use.region = use.message->region();
  }
  for (auto& [reader, message, way] : host_operands_) {
    if (may_block_ && (way == Way::kSlot || (way == Way::kAny && took_room_))) {
      payload_.Add(std::move(reader), *message);
    } else {
      PRIMD_RETURN_IF_ERROR(SetData(reader, *message));
    }
  }
  host_operands_.clear();
  PRIMD_RETURN_IF_ERROR(status_);
  return may_block_ ? payload_.Pack(core_, Replica(), settings_) : absl::OkStatus();
}

std::string Exchange::Replica() const {
  if (!arrays_.empty()) return arrays_.front().handle().address;
  if (!shared_.empty()) return Access::ReplicaOf(shared_.front().array);
  return ReplicaOf(home_);
}

absl::Status Exchange::Conclude(const absl::Status& status) const {
  for (const SharedUse& use : shared_) {
    // What it reads matters too, if the caller's next data could end up in an array.
    if ((!use.written && !changes_arrays_) || use.region == 0) continue;
    SharedRegion& region = Access::RegionOf(use.array);
    if (!status.ok()) {
      if (MayStillRun(status)) region.Withdraw(use.array.bytes());
    } else if (use.written && (!region.IsShared(use.array.bytes()) || region.id != use.region)) {
      return Refusal(absl::StatusCode::kAborted, "UNKNOWN_REGION",
                     "the result may have missed its shared memory, which was withdrawn when "
                     "another call on it ended early; make this call again");
    }
  }
  return status;
}

absl::Status Exchange::UploadWhatDoesNotFit() {
  const auto bytes_of = [](const HostOperand& operand) {
    return operand.way == Way::kOnlyMessage ? 0 : BytesOf(operand.reader);
  };
  const uint64_t bytes = CarriedBytes() - fetched_bytes_;
  if (bytes <= kAlwaysFitsBytes) return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, core_.GetSizes(settings_));

  std::ranges::sort(host_operands_, {}, bytes_of);
  size_t kept = host_operands_.size();
  uint64_t to_upload = 0;
  while (bytes - to_upload > sizes.message_bytes && kept != 0 &&
         bytes_of(host_operands_[kept - 1]) != 0)
    to_upload += bytes_of(host_operands_[--kept]);
  if (to_upload > sizes.array_bytes) {
    return Refusal(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
                   absl::StrCat("the operands need ", to_upload,
                                " bytes of arrays; the most that may be had is ", sizes.array_bytes,
                                ", by max_array_bytes, and a retry will not help"));
  }
  while (host_operands_.size() > kept) PRIMD_RETURN_IF_ERROR(UploadLast());
  return absl::OkStatus();
}

absl::Status Exchange::UploadLast() {
  const HostOperand& last = host_operands_.back();
  const NewArray home = arrays_.empty() ? home_ : NewArray{.near = arrays_.front()};
  PRIMD_ASSIGN_OR_RETURN(const Array uploaded, Put(core_, last.reader, home, settings_));
  Set(uploaded, *last.message->mutable_resident());
  host_operands_.pop_back();
  return absl::OkStatus();
}

// Arrays move by several slots at once, so they take what is too large for one.
absl::Status Exchange::TakeRoom() {
  const auto bytes_of = [](const HostOperand& operand) {
    return operand.way == Way::kAny ? BytesOf(operand.reader) : 0;
  };
  const auto is_large = [&](const HostOperand& operand) {
    return bytes_of(operand) >= kLeastSlotBytes;
  };
  if (!may_take_room_ || in_run_ ||
      (large_results_.empty() && std::ranges::none_of(host_operands_, is_large)))
    return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(took_room_, HasSlots(core_, Replica(), settings_));
  if (!took_room_) return absl::OkStatus();

  std::ranges::sort(host_operands_, {}, bytes_of);
  while (!host_operands_.empty() && bytes_of(host_operands_.back()) > kSlotBytes)
    PRIMD_RETURN_IF_ERROR(UploadLast());
  for (const auto& [message, bytes] : std::exchange(large_results_, {})) {
    if (bytes <= kSlotBytes) {
      payload_.Expect(bytes, *message->mutable_response());
    } else {
      Set(NewArray(), *message->mutable_new_array());
    }
  }
  return absl::OkStatus();
}

bool Exchange::LackedRoom(const absl::Status& failure) const {
  if (!took_room_ || failure.ok() || RetryHintOf(failure)) return false;
  // These come before anything is written.
  const std::string reason = ReasonOf(failure);
  return reason == "QUOTA_FULL" || reason == "LIMIT_EXCEEDED";
}

absl::StatusOr<Array> Exchange::ToArray(const v1::Operand& message) {
  PRIMD_ASSIGN_OR_RETURN(const ElementType type, ToType(message.type()));
  const v1::ArrayHandle& handle = message.resident().array().handle();
  auto used =
      std::ranges::find(arrays_, handle.id(), [](const Array& array) { return array.handle().id; });
  auto lease = used != arrays_.end() ? Access::LeaseOf(*used) : core_.HoldOwn(ToHandle(handle));
  Array array = Access::MakeArray(std::move(lease), type,
                                  Shape(message.shape().begin(), message.shape().end()),
                                  message.resident().offset());
  return arrays_.emplace_back(Access::Retyped(std::move(array), type, Description::Of(message)));
}

absl::StatusOr<Output> Exchange::ToShared(const v1::SharedSlice& message,
                                          const Shape& shape) const {
  for (const SharedUse& use : shared_) {
    v1::SharedSlice own;
    Access::SetSlice(use.array, own);
    if (use.region == message.region() && own.offset_bytes() == message.offset_bytes() &&
        own.type() == message.type() && own.count() == CountOf(shape))
      return Output(use.array.Reshape(shape));
  }
  return absl::InternalError("the server answered with shared memory that the call did not use");
}

absl::StatusOr<Output> Exchange::Take(v1::Operand& message, const Placement& placement) {
  if (message.storage_case() == v1::Operand::STORAGE_NOT_SET) return Output();
  PRIMD_ASSIGN_OR_RETURN(const ElementType type, ToType(message.type()));
  Shape shape(message.shape().begin(), message.shape().end());
  const bool in_slot = payload_.Holds(message);
  if (message.has_shared() && !in_slot) return ToShared(message.shared(), shape);
  const bool has_sink =
      std::holds_alternative<Writer>(placement) || std::holds_alternative<HostBuffer>(placement);
  if (message.has_resident()) {
    PRIMD_ASSIGN_OR_RETURN(Array array, ToArray(message));
    const bool overflowed = has_sink || std::holds_alternative<ToHost>(placement);
    if (!overflowed) return Output(std::move(array));
    return Fetch(core_, array, placement, settings_);
  }
  if (!has_sink && !in_slot)
    return Output(HostArray(type, std::move(shape), std::move(*message.mutable_data())));
  HostSink sink(placement);
  PRIMD_RETURN_IF_ERROR(sink.Begin(type, shape));
  PRIMD_RETURN_IF_ERROR(sink.Store(0, payload_.BytesOf(message)));
  return sink.Take();
}

absl::StatusOr<HostArray> Exchange::Take(v1::ReadArrayResponse& response, const Array& array) {
  return HostArray(array.type(), array.shape(),
                   std::move(*response.mutable_values()->mutable_data()));
}

absl::StatusOr<Array> Exchange::Take(const v1::WriteArrayResponse& /*response*/,
                                     const Array& into) {
  return into;
}

Placement Exchange::Resolved(const Placement& placement, bool to_host_by_default) const {
  const bool by_default = std::holds_alternative<std::monostate>(placement);
  return by_default && to_host_by_default && !in_run_ ? ToHost() : placement;
}

absl::StatusOr<ScanResult> Exchange::Take(v1::ScanResponse& response, const ScanOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Output output,
                         Take(*response.mutable_output(), Resolved(options.output_to)));
  PRIMD_ASSIGN_OR_RETURN(Output total, Take(*response.mutable_total(), options.total_to));
  return ScanResult{std::move(output), response.carry(), ToExecution(response.execution()),
                    std::move(total)};
}

}  // namespace primd::internal
