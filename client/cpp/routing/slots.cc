#include "client/cpp/routing/slots.h"

#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/packet_socket.h"
#include "base/status_macros.h"
#include "base/system_memory.h"
#include "client/cpp/routing/route.h"
#include "client/cpp/transport/local/ticket.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {
namespace {

constexpr uint64_t kMostSlots = 16;
constexpr uint64_t kPartOfMemory = 8;  // Which they may take, of what this process may use.
constexpr std::chrono::seconds kIdleSlotTime(10);
// How long it asks for no more, of a server that has none to spare, and of one on another node.
constexpr std::chrono::seconds kPauseIfRefused(5);
constexpr std::chrono::seconds kPauseIfElsewhere(60);

}  // namespace

// To close the connection would not do, since a forked child may have it too.
Slot::~Slot() { shutdown(connection.get(), SHUT_RDWR); }

size_t Slots::Most() {
  static const size_t most = std::min(kMostSlots, HostMemoryBytes() / kPartOfMemory / kSlotBytes);
  return most;
}

absl::StatusOr<Slots::Loan> Slots::Borrow(std::string replica, const CallSettings& settings) {
  PRIMD_RETURN_IF_ERROR(CheckNotForked());  // A child would write to its parent's.
  const std::string only = router_.only_server();
  if (!dialer_.local()) return nullptr;
  if (replica.empty() && !only.empty()) {
    router_.Settle(only);
    if (router_.sharer() == only) replica = only;  // Where a request without arrays will go.
  }
  // Or the ticket and the request could reach different replicas.
  if (replica.empty() || (replica != only && !router_.follows(replica))) return nullptr;

  std::unique_lock lock(mutex_);
  Shelf& shelf = shelves_[replica];
  absl::StatusOr<std::unique_ptr<Slot>> slot = nullptr;
  while (*slot == nullptr && !shelf.idle.empty()) {
    if (ReceiveByte(shelf.idle.back()->connection)) slot = std::move(shelf.idle.back());
    shelf.idle.pop_back();  // Else its server has gone.
  }
  if (*slot == nullptr && (shelf.lent == Most() || Clock::now() < shelf.attaches_from))
    return nullptr;
  ++shelf.lent;
  lock.unlock();

  if (*slot == nullptr) slot = Attach(replica, shelf, settings);
  if (slot.ok() && *slot != nullptr) {
    return Loan(slot->release(),
                [this, &shelf](Slot* lent) { Return(shelf, std::unique_ptr<Slot>(lent)); });
  }
  Return(shelf, nullptr);
  PRIMD_RETURN_IF_ERROR(slot.status());
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Slot>> Slots::Attach(const std::string& replica, Shelf& shelf,
                                                    const CallSettings& settings) {
  const auto do_without = [&](std::chrono::seconds pause) {
    const std::scoped_lock lock(mutex_);
    shelf.attaches_from = Clock::now() + pause;
    return nullptr;
  };
  const auto ticket = Route::To(router_, replica).Call(v1::GetTicketRequest(), settings);
  PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  // If it is restarting, the request itself may be one that waits for it.
  const bool may_restart = IsUnsent(ticket.status()) || IsLeaving(ticket.status());
  if (may_restart && dialer_.saved().any()) return nullptr;
  if (IsAbsent(ticket.status())) return ticket.status();
  if (!ticket.ok()) return do_without(kPauseIfRefused);
  const std::optional<std::string> socket = SocketFor(*ticket, dialer_.shm_socket());
  if (!socket) return do_without(kPauseIfElsewhere);

  // Pages count against whoever touches them first, which should not be the server.
  absl::StatusOr<SealedMemory> memory = MapSealedMemory(kSlotBytes, /*populate=*/true);
  if (!memory.ok()) return do_without(kPauseIfRefused);
  absl::StatusOr<Admission> admission = ShowTicket(*ticket, *socket, memory->file);
  if (!admission.ok()) return do_without(kPauseIfRefused);
  return std::make_unique<Slot>(admission->response.region(), std::move(memory->mapping),
                                std::move(admission->connection));
}

void Slots::Return(Shelf& shelf, std::unique_ptr<Slot> slot) {
  const std::scoped_lock lock(mutex_);
  --shelf.lent;
  if (slot == nullptr || slot->spoilt) return;
  slot->returned = Clock::now();
  shelf.idle.push_back(std::move(slot));
  if (!tidier_.joinable()) tidier_ = std::jthread(std::bind_front(&Slots::KeepTidy, this));
}

void Slots::KeepTidy(const std::stop_token& stop) {
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex_);
  while (!sleep.wait_for(lock, stop, kIdleSlotTime, [&] { return stop.stop_requested(); })) {
    const auto is_stale = [since = Clock::now() - kIdleSlotTime](
                              const std::unique_ptr<Slot>& slot) { return slot->returned < since; };
    for (auto& [replica, shelf] : shelves_) std::erase_if(shelf.idle, is_stale);
  }
}

}  // namespace primd::internal
