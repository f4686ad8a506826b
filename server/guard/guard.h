#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/guard/certificates.h"
#include "server/guard/tickets.h"
#include "server/guard/token_table.h"
#include "server/guard/watched_files.h"
#include "server/tenants/tenant.h"

namespace primd::guard {

// Decides who a caller is, from credentials that follow their files. Thread-safe.
class Guard {
 public:
  // Paths, each of which may be empty.
  struct Options {
    std::string tls_cert{};
    std::string tls_key{};
    std::string tls_client_ca{};
    std::string token_file{};
  };

  // What a call has shown.
  struct Caller {
    std::optional<std::string_view> token;
    std::string_view subject;        // Of a certificate that TLS has verified.
    std::string_view certificate{};  // That one, as PEM.
  };

  static absl::StatusOr<std::unique_ptr<Guard>> Create(const Options& options);

  bool has_tls() const { return !options_.tls_cert.empty(); }
  bool needs_certificate() const { return !options_.tls_client_ca.empty(); }
  bool needs_token() const { return !options_.token_file.empty(); }
  bool authenticates() const { return needs_token() || needs_certificate(); }

  // If there are tokens, a call needs one, whatever its certificate.
  absl::StatusOr<const tenants::Tenant*> Identify(const Caller& caller);

  // The socket for shared memory has no TLS. So a tenant that is known by its certificate gets a
  // token that is good there alone. Empty for any other.
  std::string SocketTokenFor(const tenants::Tenant& tenant);
  absl::StatusOr<const tenants::Tenant*> IdentifyAtSocket(std::string_view token);

  // Whose quota the arrays that were saved under this name count against.
  absl::StatusOr<const tenants::Tenant*> TenantCalled(const std::string& name);

  Tickets& tickets() { return tickets_; }

  // Takes up the files that have changed, and says what became of each. After an error, what was
  // last good stays in force. But once the token file has been missing or wrong for kPatientReloads
  // calls, only the tokens that it still mentions do. One thread must call it from time to time.
  static constexpr int kPatientReloads = 20;
  std::vector<absl::StatusOr<std::string>> Reload();

  std::shared_ptr<const Certificates> certificates() const;  // Null without TLS.
  const tenants::Roster& roster() const { return roster_; }
  tenants::Roster& roster() { return roster_; }
  uint64_t refusals() const { return refusals_; }
  // Whether what is in force is what the files say.
  bool up_to_date() const { return tokens_current_ && certificates_current_; }

 private:
  explicit Guard(const Options& options);

  absl::Status LoadTokens();
  absl::Status WithdrawUnmentioned();
  absl::Status CheckUnexpired(std::string_view certificate);
  absl::Status LoadCertificates();
  // `table` is one of the members, which it reads under the lock.
  absl::StatusOr<const tenants::Tenant*> Match(const std::shared_ptr<const TokenTable>& table,
                                               std::optional<std::string_view> token);

  const Options options_;
  WatchedFiles token_file_;
  WatchedFiles tls_files_;
  tenants::Roster roster_;
  Tickets tickets_;
  std::atomic<uint64_t> refusals_ = 0;
  std::atomic<bool> tokens_current_ = true;
  std::atomic<bool> certificates_current_ = true;
  bool tokens_loaded_ = true;  // From the file as it is now, though maybe not all of them.
  int failed_reloads_ = 0;     // Of the tokens, in a row.

  mutable std::mutex mutex_;  // Guards the rest.
  std::shared_ptr<const Certificates> certificates_;
  std::shared_ptr<const TokenTable> tokens_;
  std::shared_ptr<const TokenTable> socket_tokens_ = std::make_shared<TokenTable>();
  std::map<const tenants::Tenant*, std::string> issued_;
  std::map<std::string, std::time_t, std::less<>> expiries_;  // By certificate. To parse is slow.
};

}  // namespace primd::guard
