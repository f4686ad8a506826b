#include "server/ops/transfer/transfer.h"

#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {

Create::Create(Arguments arguments)
    : arguments_(std::move(arguments)), array_("array", arguments_.array) {
  if (arguments_.values) Uses(*arguments_.values);
  Makes(array_);
}

absl::Status Create::Check(const Limits& /*limits*/) {
  PRIMD_ASSIGN_OR_RETURN(const uint64_t count,
                         CountOf("request", arguments_.type, arguments_.shape));
  if (const std::optional<Operand>& values = arguments_.values) {
    if ((*values)->type != arguments_.type) {
      return errors::Error(errors::Reason::kInvalidType, "values holds ", NameOf((*values)->type),
                           "; it must hold ", NameOf(arguments_.type));
    }
    if ((*values)->count() != count) {
      return errors::Error(errors::Reason::kInvalidShape, "values has ", (*values)->count(),
                           " elements; it must have ", count);
    }
  }
  return array_.Describe(arguments_.type, arguments_.shape);
}

Procedure Create::Run(Context& context) {
  if (arguments_.values) co_return co_await context.Publish(array_, (*arguments_.values)->buffer);
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(array_));
  co_return co_await context.Zero(array_.value->buffer);
}

Transfer::Transfer(Arguments arguments)
    : from_(std::move(arguments.from)), to_("values", std::move(arguments.to)) {
  Uses(from_);
  Makes(to_);
}

absl::Status Transfer::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  PRIMD_RETURN_IF_ERROR(to_.Inherit(from_));
  return to_.Describe(from_->type, from_->shape);
}

Procedure Transfer::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(to_, from_->buffer));
  const auto& array = to_.value->array != nullptr ? to_.value->array : from_->array;
  if (array != nullptr) version_ = array->version;
  co_return absl::OkStatus();
}

Procedure Share::Run(Context& context) {
  if (whole_->array->sharing != nullptr) co_return absl::OkStatus();
  moved_ = {whole_->type, whole_->shape};
  const auto sharing = context.AllocateShared(moved_);
  PRIMD_CO_RETURN_IF_ERROR(sharing.status());
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(whole_->buffer, moved_.buffer));
  co_await context.Sync();
  whole_->array->MoveTo(*sharing);
  co_return absl::OkStatus();
}

}  // namespace primd::plan
