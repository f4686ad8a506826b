#include "server/ops/filter/select.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;
using kernels::BundlesOf;
using kernels::kBundleItems;
using kernels::PackSpec;
using kernels::SieveBytes;

// With a limit, pieces start at so many items, and each is so many times the one before.
constexpr uint64_t kFirstLimitedPiece = 1 << 18;
constexpr uint64_t kLimitedGrowth = 8;
constexpr uint64_t kMostPieceItems = 1 << 30;  // Its counts have 32 bits.

}  // namespace

Select::Select(Arguments arguments)
    : input_(std::move(arguments.input)),
      gives_(arguments.gives),
      limit_(arguments.limit),
      selection_(std::move(arguments.selection)),
      output_("output", std::move(arguments.output_to)) {
  if (input_) Uses(*input_);
  for (const Operand* operand : selection_.operands()) Uses(*operand);
  Makes(output_);
}

ElementType Select::OutputType() const {
  if (input_) return (*input_)->type;
  return gives_ == PackSpec::kMask ? ElementType::kBool : ElementType::kI64;
}

absl::Status Select::Check(const Limits& /*limits*/) {
  if (selection_.columns().empty())
    return Error(Reason::kMissingField, "mask and filter are missing; one must be given");
  if (gives_ == PackSpec::kItems && !input_)
    return Error(Reason::kMissingField, "input is missing; it must be given");
  if (gives_ != PackSpec::kItems && input_)
    return Error(Reason::kInvalidValue, "input must be left out for indices or a mask");
  if (gives_ == PackSpec::kMask && limit_)
    return Error(Reason::kInvalidValue, "limit must be left out for a mask");
  PRIMD_RETURN_IF_ERROR(selection_.Check(input_ ? *input_ : *selection_.columns().front()));
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  if (input_) PRIMD_RETURN_IF_ERROR(output_.Inherit(*input_));
  const std::optional<uint64_t> items = selection_.items();
  return output_.Describe(OutputType(), gives_ == PackSpec::kMask && items
                                            ? std::optional(Shape{*items})
                                            : std::nullopt);
}

absl::StatusOr<bool> Select::Prepare() {
  selection_.Prepare();
  return true;
}

Buffer Select::SieveOf(const Sifted& piece) const {
  return sieve_.buffer.Sub(SieveBytes(piece.first), SieveBytes(piece.items));
}

Buffer Select::CountsOf(const Sifted& piece) const {
  return sieve_.buffer.Sub(
      SieveBytes(selection_.items().value_or(0)) + BundlesOf(piece.first) * sizeof(uint32_t),
      BundlesOf(piece.items) * sizeof(uint32_t));
}

uint64_t Select::Passed() const {
  uint64_t passed = 0;
  for (const Sifted& piece : pieces_) passed += piece.passed;
  return std::min(passed, limit_.value_or(passed));
}

Procedure Select::Sift(Context& context) {
  const uint64_t items = selection_.items().value_or(0);
  if (items == 0) co_return absl::OkStatus();
  sieve_ = {ElementType::kU8, Shape{SieveBytes(items) + BundlesOf(items) * sizeof(uint32_t)}};
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(sieve_));

  const Value* const output = output_.value.get();
  const uint64_t packed = input_ ? context.ItemsPerPiece({input_->value.get(), output})
                                 : context.ItemsPerPiece({output});
  const uint64_t fitting =
      std::min({selection_.ElementsPerPiece(context, {}), packed, kMostPieceItems});
  const uint64_t most = std::max<uint64_t>(fitting / kBundleItems, 1) * kBundleItems;
  for (uint64_t item = 0, size = limit_ ? kFirstLimitedPiece : most;
       item < items && Passed() != limit_; size *= kLimitedGrowth) {
    size = std::min(size, most);
    const Selection::Piece piece = selection_.PieceAt(item, size);
    Sifted& sifted = pieces_.emplace_back(Sifted{item, piece.end() - item});
    item = piece.end();
    const Buffer counts = CountsOf(sifted);
    Launch sift{kernels::SiftSpec{piece.selection}, {SieveOf(sifted), counts}};
    selection_.BindFilter(piece, sift, kernels::SiftSpec::kFilter);
    co_await context.Emit(sift);
    if (gives_ == PackSpec::kMask) continue;

    const Launch scan{
        kernels::ScanSpec{BundlesOf(sifted.items), {ElementType::kU32, ElementType::kU32}},
        {counts, counts}};
    co_await context.Emit(scan);
    const Buffer total = counts.Sub(counts.size - sizeof(uint32_t), sizeof(uint32_t));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(total, Buffer::OfObject(sifted.passed)));
    if (limit_ || item == items) co_await context.Sync();
  }
  co_return absl::OkStatus();
}

Procedure Select::Pack(Context& context) {
  const Value& output = *output_.value;
  for (uint64_t at = 0; const Sifted& piece : pieces_) {
    const uint64_t passed = std::min<uint64_t>(piece.passed, output.count() - at);
    const uint64_t written = gives_ == PackSpec::kMask ? piece.items : passed;
    if (written == 0) continue;
    const Launch pack{PackSpec{piece.items, passed, piece.first,
                               static_cast<uint8_t>(SizeOf(output.type)), gives_},
                      {SieveOf(piece), CountsOf(piece),
                       input_ ? (*input_)->Items(piece.first, piece.items) : Buffer(),
                       output.Items(at, written)}};
    co_await context.Emit(pack);
    at += written;
  }
  co_return absl::OkStatus();
}

Procedure Select::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await Sift(context));
  if (gives_ != PackSpec::kMask) {
    PRIMD_CO_RETURN_IF_ERROR(output_.Describe(OutputType(), Shape{Passed()}));
    PRIMD_CO_RETURN_IF_ERROR(context.Settle(*this));
  }
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  PRIMD_CO_RETURN_IF_ERROR(co_await Pack(context));
  co_return co_await context.Deliver(output_);
}

}  // namespace primd::plan
