#include "server/protocol/planned_call.h"

namespace primd::protocol {

absl::StatusOr<engine::Execution> PlannedCall::Conclude(
    absl::StatusOr<engine::Execution> execution) {
  if (execution.ok()) {
    const absl::Status responded = errors::UnlessOutOfMemory([&] {
      Respond(*execution);
      return absl::OkStatus();
    });
    // The plan has run, so to send it again might not be safe.
    if (!responded.ok()) execution = errors::WithRetryHint(responded, std::nullopt);
  } else if (absl::IsResourceExhausted(execution.status()) && started()) {
    execution = errors::Reworded(
        execution.status(), absl::StrCat(execution.status().message(), " (on ",
                                         backend_.fleet.engines()[Job::execution().device]->id(),
                                         " of ", backend_.store.address(), ")"));
  }
  DropPlan();
  return execution;
}

void PlannedCall::Respond(const engine::Execution& execution) {
  plan().Commit(backend_.store);
  for (const auto& respond : responders_) respond();
  record_->set_device(backend_.fleet.engines()[execution.device]->id());
  record_->set_batch_size(execution.batch_size);
  record_->set_queue_seconds(execution.queue_time.count());
  record_->set_run_seconds(execution.run_time.count());
  record_->set_transfer_in_seconds(execution.stages.transfer_in.count());
  record_->set_kernel_seconds(execution.stages.kernel.count());
  record_->set_transfer_out_seconds(execution.stages.transfer_out.count());
  record_->set_request_id(id_);
  record_->set_replica(backend_.store.address());
  record_->set_local(local_);
  record_->set_overflowed(plan().overflowed());
}

}  // namespace primd::protocol
