// A large scan is a series of small ones, each continuing from the carry of the one before.
//
// That order would leave the wire idle. So, if the server has room, a window of chunks is uploaded
// in parallel, scanned there, and downloaded in parallel. The cuts are the same either way.

#include <algorithm>
#include <optional>
#include <utility>

#include "access.h"
#include "exchange.h"
#include "large.h"
#include "transfers.h"

namespace primd::internal {
namespace {

constexpr uint64_t kWindowChunks = 64;

absl::StatusOr<ScanResult> ScanWhole(Session& session, const Operand& input,
                                     const ScanOptions& options, const Terms& terms) {
  Exchange exchange(session, terms, /*may_block=*/true);
  v1::ScanRequest request;
  exchange.Set(input, options, request);
  PRIMD_ASSIGN_OR_RETURN(auto response,
                         exchange.Call<v1::ScanRequest, v1::ScanResponse>(&Rpc::Scan, request));
  return exchange.Take(response, options);
}

ElementType ResultType(ElementType input, const ScanOptions& options) {
  if (options.result_type) return *options.result_type;
  if (const auto* into = std::get_if<Array>(&options.output_to)) return into->type();
  return Visit(input, [&]<typename T>(T) {
    if (options.op != ScanOp::kSum || !std::is_integral_v<T>) return input;
    return std::is_signed_v<T> ? ElementType::kI64 : ElementType::kU64;
  });
}

class ChunkedScan {
 public:
  // If `source` is given, it holds the elements, and `input` only describes them.
  ChunkedScan(Session& session, const Reader& input, const std::optional<Array>& source,
              const ScanOptions& options, const Sizes& sizes, const Terms& terms)
      : session_(session),
        input_(input),
        source_(source),
        options_(options),
        terms_(terms),
        quiet_(terms.Quietly()),
        type_(ResultType(input.type, options)),
        count_(CountOf(input.shape)),
        chunk_(sizes.chunk_bytes / std::max(SizeOf(input.type), SizeOf(type_))) {
    result_.carry = options.carry;
  }

  absl::StatusOr<ScanResult> Run() {
    PRIMD_RETURN_IF_ERROR(OpenOutput());
    PRIMD_RETURN_IF_ERROR(OpenWindows());
    const uint64_t window = kWindowChunks * chunk_;
    for (uint64_t first = 0; first < count_; first += window) {
      const uint64_t count = std::min(window, count_ - first);
      PRIMD_RETURN_IF_ERROR(ScanWindow(first, count));
      if (terms_.progress) terms_.progress((first + count) * SizeOf(input_.type), BytesOf(input_));
    }
    result_.output = resident_ ? Output(*resident_) : Output(collector_.Take());
    if (!options_.return_carry) result_.carry.clear();
    return std::move(result_);
  }

 private:
  absl::Status OpenOutput() {
    const Placement& placement = options_.output_to;
    if (const auto* into = std::get_if<Array>(&placement))
      return CheckFits(type_, count_, resident_.emplace(*into));
    if (const auto* where = std::get_if<NewArray>(&placement)) {
      PRIMD_ASSIGN_OR_RETURN(resident_, Create(session_, type_, {count_}, *where, quiet_));
      return absl::OkStatus();
    }
    const auto* writer = std::get_if<Writer>(&placement);
    writer_ = writer != nullptr ? *writer : collector_.writer();
    return writer_.begin(type_, {count_});
  }

  // Leaves a window out if the server has no room for it.
  absl::Status OpenWindows() {
    NewArray home{.near = source_ ? source_ : resident_};
    const auto open = [&](ElementType type, std::optional<Array>& window) {
      const auto made =
          Create(session_, type, {std::min(kWindowChunks * chunk_, count_)}, home, quiet_);
      if (made.ok()) home.near = window = *made;
      return absl::IsResourceExhausted(made.status()) ? absl::OkStatus() : made.status();
    };
    if (!source_) PRIMD_RETURN_IF_ERROR(open(input_.type, input_window_));
    return resident_ ? absl::OkStatus() : open(type_, output_window_);
  }

  absl::Status ScanWindow(uint64_t first, uint64_t count) {
    if (input_window_) {
      PRIMD_RETURN_IF_ERROR(
          Upload(session_, PartOf(input_, first, count), input_window_->Slice(0, count), quiet_));
    }
    for (uint64_t at = 0; at < count; at += chunk_) {
      const uint64_t length = std::min(chunk_, count - at);
      Placement to =
          Writer{[](ElementType, const Shape&) { return absl::OkStatus(); }, writer_.append};
      if (output_window_) to = output_window_->Slice(at, length);
      if (resident_) to = resident_->Slice(first + at, length);
      Operand chunk = PartOf(input_, first + at, length);
      if (input_window_) chunk = input_window_->Slice(at, length);
      if (source_) chunk = source_->Slice(first + at, length);
      PRIMD_RETURN_IF_ERROR(ScanChunk(chunk, to));
    }
    if (!output_window_) return absl::OkStatus();
    return Download(session_, output_window_->Slice(0, count), writer_, quiet_);
  }

  absl::Status ScanChunk(const Operand& chunk, const Placement& to) {
    PRIMD_ASSIGN_OR_RETURN(
        ScanResult part,
        ScanWhole(session_, chunk,
                  {options_.op, options_.exclusive, type_, to, result_.carry, true}, quiet_));
    part.execution.queue_time += result_.execution.queue_time;
    part.execution.run_time += result_.execution.run_time;
    result_ = std::move(part);
    return absl::OkStatus();
  }

  Session& session_;
  const Reader& input_;
  const std::optional<Array>& source_;
  const ScanOptions& options_;
  const Terms& terms_;
  const Terms quiet_;
  const ElementType type_;  // Of the result.
  const uint64_t count_;
  const uint64_t chunk_;  // In elements.

  std::optional<Array> resident_;  // Where the output goes, if not to writer_.
  Collector collector_;
  Writer writer_;
  std::optional<Array> input_window_;
  std::optional<Array> output_window_;
  ScanResult result_;
};

}  // namespace

absl::StatusOr<ScanResult> Scan(Session& session, const Operand& input, const ScanOptions& options,
                                const Terms& terms) {
  PRIMD_ASSIGN_OR_RETURN(std::optional<Reader> reader, Access::ReaderOf(input));
  // A resident input is cut too if its result comes here, since that may not fit the device.
  const auto* array = Access::As<Array>(input);
  const bool stays = std::holds_alternative<NewArray>(options.output_to) ||
                     std::holds_alternative<Array>(options.output_to);
  if (array != nullptr && !stays) reader = Reader{array->type(), array->shape(), nullptr};
  if (!reader) return ScanWhole(session, input, options, terms);
  const size_t widest = std::max(SizeOf(reader->type), SizeOf(ResultType(reader->type, options)));
  PRIMD_ASSIGN_OR_RETURN(const auto sizes,
                         session.SizesToCut(CountOf(reader->shape) * widest, terms));
  if (!sizes) return ScanWhole(session, input, options, terms);
  std::optional<Array> source;
  if (array != nullptr) {
    PRIMD_ASSIGN_OR_RETURN(source, AtPresentVersion(session, *array, terms));
  }
  return ChunkedScan(session, *reader, source, options, *sizes, terms).Run();
}

}  // namespace primd::internal
