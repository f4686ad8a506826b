#include "client/cpp/routing/route.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

constexpr int kMostReroutes = 4;

class AwaitedCall final : public StreamedCall {
 public:
  explicit AwaitedCall(Callback<v1::TaggedResponse> done) : done_(std::move(done)) {}
  void Succeed(v1::TaggedResponse& response) override { done_(std::move(response)); }
  void Fail(const absl::Status& status) override { done_(status); }

 private:
  const Callback<v1::TaggedResponse> done_;
};

}  // namespace

Route::Route(Router& router, Aim aim, std::string address)
    : router_(&router), aim_(aim), address_(std::move(address)), link_(&router.LinkTo(address_)) {}

Route Route::For(Router& router, const Footprint& footprint) {
  if (!footprint.handles.empty()) {
    Route route = To(router, footprint.handles.front()->address());
    const auto there = [&](const v1::ArrayHandle* handle) {
      return handle->address() == route.address_;
    };
    // Arrays of several replicas are refused everywhere, which says nothing about the front.
    if (!std::ranges::all_of(footprint.handles, there)) route.aim_ = Aim::kAnywhere;
    return route;
  }
  if (!footprint.replica.empty()) return To(router, footprint.replica);
  if (footprint.shares) return To(router, router.sharer());
  if (!footprint.makes_arrays) return {router, Aim::kAnywhere, ""};
  Route route = Home(router);
  route.makes_arrays_ = true;
  return route;
}

bool Route::RerouteTo(std::string address) {
  address_ = std::move(address);
  link_ = &router_->LinkTo(address_);
  ++reroutes_;
  return true;
}

bool Route::Reroutes(const absl::Status& failure) {
  if (reroutes_ == kMostReroutes) return false;
  if (!address_.empty() && aim_ != Aim::kAnywhere && !IsDirect() &&
      ReasonOf(failure) == "OTHER_REPLICA") {
    refusal_ = router_->Follow(address_);
    return refusal_.ok() && RerouteTo(address_);
  }
  if (aim_ != Aim::kHome || !IsDirect() || !absl::IsUnavailable(failure)) return false;
  router_->Unsettle(address_);
  return RerouteTo(router_->home());
}

bool Route::Reroutes(const google::protobuf::Message& response) {
  if (!makes_arrays_ || reroutes_ == kMostReroutes) return false;
  const auto made = Footprint::Of(response).handles;
  if (made.empty()) return false;
  const std::string home = router_->Settle(made.front()->address());
  if (home == made.front()->address() || !router_->Follow(home).ok()) return false;
  for (const v1::ArrayHandle* stray : made) router_->releases().Add(ToHandle(*stray), stray->id());
  return RerouteTo(home);
}

std::string Route::Replica() const { return address_.empty() ? router_->only_server() : address_; }

// A call on a stream, which carries releases, and may turn out to belong on another replica.
class Route::RoutedCall final : public StreamedCall {
 public:
  RoutedCall(Route route, std::shared_ptr<v1::TaggedRequest> request, CallSettings settings,
             std::unique_ptr<StreamedCall> call)
      : route_(std::move(route)),
        request_(std::move(request)),
        settings_(std::move(settings)),
        call_(std::move(call)) {
    Releases& releases = route_.router_->releases();
    if (releases.any()) released_ = releases.Board(route_.Replica(), /*all=*/settings_.may_bounce);
    if (released_ != nullptr) *request_->mutable_release() = *released_;
  }

  void Succeed(v1::TaggedResponse& response) override {
    Land(true);
    route_.Reroutes(response) ? StartAgain() : call_->Succeed(response);
  }

  void Fail(const absl::Status& status) override {
    Land(false);
    route_.Reroutes(status) ? StartAgain() : call_->Fail(route_.Explain(status));
  }

 private:
  void Land(bool succeeded) const {
    if (released_ != nullptr) route_.router_->releases().Land(released_, succeeded);
  }

  // With a copy, since a send may still hold the request.
  void StartAgain() {
    const auto again = std::make_shared<v1::TaggedRequest>(*request_);
    again->clear_release();
    route_.StartOnStream(again, settings_, std::move(call_));
  }

  Route route_;
  const std::shared_ptr<v1::TaggedRequest> request_;
  const CallSettings settings_;
  std::unique_ptr<StreamedCall> call_;
  Releases::Batch released_;
};

void Route::StartOnStream(const std::shared_ptr<v1::TaggedRequest>& request,
                          const CallSettings& settings, std::unique_ptr<StreamedCall> call) const {
  link_->streams.Start(request, settings,
                       std::make_unique<RoutedCall>(*this, request, settings, std::move(call)));
}

std::optional<absl::StatusOr<v1::TaggedResponse>> Route::CallOnStream(
    const std::shared_ptr<v1::TaggedRequest>& request, CallSettings settings) const {
  // A stream stays with one replica, so calls that any could answer would no longer be balanced.
  if (Replica().empty() || router_->releases().many() || !link_->streams.SuitsBlockingCall() ||
      request->ByteSizeLong() > kStreamMessageBytes) {
    return std::nullopt;
  }
  settings.may_bounce = true;
  auto answer = Await<v1::TaggedResponse>(settings, [&](Callback<v1::TaggedResponse> done) {
    StartOnStream(request, settings, std::make_unique<AwaitedCall>(std::move(done)));
  });
  if (!IsUnsent(answer.status())) return answer;
  link_->streams.NoteBounce();
  return std::nullopt;
}

absl::Status Route::Explain(const absl::Status& failure) const {
  if (absl::IsFailedPrecondition(refusal_)) return refusal_;
  if (!IsDirect() || !absl::IsUnavailable(failure) || !ReasonOf(failure).empty()) return failure;
  return Reworded(failure, absl::StrCat("the replica that holds the array, ", address_,
                                        ", does not answer: ", failure.message()));
}

}  // namespace primd::internal
