// The small messages and fields that several RPCs share, to and from the server's own types.
#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/filter/thresholds.h"
#include "primd/v1/arrays.pb.h"
#include "primd/v1/operand.pb.h"
#include "server/errors/error.h"
#include "server/plan/result.h"
#include "server/protocol/backend.h"

namespace primd::protocol {

// To ignore a newer client's option would be to give it a wrong answer.
template <typename Message>
absl::Status CheckKnown(const Message& message, const char* field) {
  const auto& unknown = Message::GetReflection()->GetUnknownFields(message);
  if (unknown.empty()) return absl::OkStatus();
  return errors::Error(errors::Reason::kUnknownField, field, " has field number ",
                       unknown.field(0).number(),
                       ", which this server does not know; is the client newer?");
}

absl::Status Missing(const char* field, const char* member = "");
absl::Status UnknownEnum(const char* field, int value, const char* type);

template <typename T>
std::span<const T> SpanOf(const google::protobuf::RepeatedField<T>& list) {
  return {list.data(), static_cast<size_t>(list.size())};
}

absl::StatusOr<std::optional<kernels::ElementType>> ToType(v1::ElementType type, const char* field,
                                                           const char* member = "");
absl::StatusOr<plan::Form> ToForm(v1::Form form, plan::Form by_default);
absl::StatusOr<plan::AnyNumber> ToNumber(const v1::Number& number, const char* field,
                                         const char* member = "");
inline kernels::Exact ToExact(const plan::AnyNumber& number) {
  return std::visit([](auto typed) { return static_cast<kernels::Exact>(typed); }, number);
}
// Nothing for 0, which stands for the field's default.
absl::StatusOr<arrays::Lease> ToLease(double seconds);
absl::StatusOr<arrays::Handle> ToHandle(const v1::ArrayHandle& handle, const char* field);
absl::StatusOr<arrays::Reference> ToReference(const v1::ArrayRef& reference, const char* field);

v1::ElementType ToProto(kernels::ElementType type);
void SetFailure(const absl::Status& status, v1::Failure& message);
void Describe(const Backend& backend, const arrays::Entry& entry, v1::ArrayInfo& info,
              bool with_columns = true);
// Moves a result's elements into the message, or says where they are.
void SetResult(const Backend& backend, plan::Result& result, v1::Operand& message);

}  // namespace primd::protocol
