#include "server/guard/guard.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::guard {
namespace {

using errors::Error;
using errors::Reason;
using tenants::Tenant;

constexpr size_t kKeptExpiries = 4096;

}  // namespace

Guard::Guard(const Options& options)
    : options_(options),
      token_file_({options.token_file}),
      tls_files_({options.tls_cert, options.tls_key, options.tls_client_ca}) {}

absl::StatusOr<std::unique_ptr<Guard>> Guard::Create(const Options& options) {
  if (options.tls_cert.empty() != options.tls_key.empty())
    return absl::InvalidArgumentError("--tls-cert and --tls-key need each other");
  if (options.tls_cert.empty() && !options.tls_client_ca.empty())
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  std::unique_ptr<Guard> guard(new Guard(options));
  guard->roster_.SetSeveral(guard->needs_certificate());
  if (guard->has_tls()) PRIMD_RETURN_IF_ERROR(guard->LoadCertificates());
  if (guard->needs_token()) {
    PRIMD_RETURN_IF_ERROR(guard->LoadTokens());
    if (guard->tokens_->tenant_count() == 0)
      return absl::InvalidArgumentError("--token-file has no tokens, so no one could call");
  }
  return guard;
}

absl::Status Guard::LoadTokens() {
  PRIMD_ASSIGN_OR_RETURN(const auto contents, token_file_.contents());
  absl::StatusOr<TokenTable> table = TokenTable::Parse(contents[0], roster_, tokens_.get());
  if (!table.ok())
    return absl::InvalidArgumentError(absl::StrCat("--token-file: ", table.status().message()));
  roster_.SetSeveral(table->tenant_count() > 1);
  const std::scoped_lock lock(mutex_);
  tokens_ = std::make_shared<TokenTable>(*std::move(table));
  if (tokens_->left_out() == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("--token-file: ", tokens_->left_out(),
                   " new tokens are not taken up, since each must have at least ",
                   TokenTable::kLeastNewBytes, " bytes"));
}

absl::Status Guard::WithdrawUnmentioned() {
  const WatchedFiles::Contents& contents = token_file_.contents();
  auto left =
      std::make_shared<TokenTable>(tokens_->MentionedIn(contents.ok() ? contents->at(0) : ""));
  const std::scoped_lock lock(mutex_);
  tokens_ = std::move(left);
  return absl::FailedPreconditionError(
      "--token-file is still missing or wrong, so the tokens that it does not mention are "
      "withdrawn");
}

absl::Status Guard::LoadCertificates() {
  PRIMD_ASSIGN_OR_RETURN(const auto contents, tls_files_.contents());
  PRIMD_ASSIGN_OR_RETURN(
      Certificates checked,
      CheckCertificates({contents[0], contents[1], contents[2]}, needs_certificate()));
  const std::scoped_lock lock(mutex_);
  if (certificates_ != nullptr && certificates_->client_ca != checked.client_ca) {
    issued_.clear();  // Their holders may no longer be trusted.
    socket_tokens_ = std::make_shared<TokenTable>();
  }
  certificates_ = std::make_shared<Certificates>(std::move(checked));
  return absl::OkStatus();
}

std::vector<absl::StatusOr<std::string>> Guard::Reload() {
  std::vector<absl::StatusOr<std::string>> outcomes;
  const auto note = [&](const char* what, const absl::Status& status) {
    outcomes.push_back(status.ok() ? absl::StatusOr<std::string>(what) : status);
    return status.ok();
  };
  const auto keeping = [](const absl::Status& status) {
    return absl::Status(status.code(), absl::StrCat(status.message(), "; the last good ones stay"));
  };
  const bool changed = token_file_.Look();
  if (changed) {
    const std::shared_ptr<const TokenTable> before = tokens_;
    const absl::Status loaded = LoadTokens();
    tokens_loaded_ = tokens_ != before;
    tokens_current_ = note("tokens", tokens_loaded_ ? loaded : keeping(loaded));
  }
  failed_reloads_ = tokens_loaded_ ? 0 : std::min(failed_reloads_, kPatientReloads) + 1;
  if (failed_reloads_ == kPatientReloads || (failed_reloads_ > kPatientReloads && changed))
    note("tokens", WithdrawUnmentioned());
  if (tls_files_.Look()) certificates_current_ = note("certificates", keeping(LoadCertificates()));
  return outcomes;
}

// TLS looks only when a connection opens.
absl::Status Guard::CheckUnexpired(std::string_view certificate) {
  const std::scoped_lock lock(mutex_);
  auto known = expiries_.find(certificate);
  if (known == expiries_.end()) {
    if (expiries_.size() == kKeptExpiries) expiries_.clear();
    known = expiries_.emplace(certificate, ExpiryOf(std::string(certificate))).first;
  }
  if (std::time(nullptr) <= known->second) return absl::OkStatus();
  ++refusals_;
  return Error(Reason::kUnauthenticated,
               "the client's certificate has expired; connect again with a new one");
}

absl::StatusOr<const Tenant*> Guard::Identify(const Caller& caller) {
  if (!caller.certificate.empty()) PRIMD_RETURN_IF_ERROR(CheckUnexpired(caller.certificate));
  if (needs_token()) return Match(tokens_, caller.token);
  if (!needs_certificate()) return &Tenant::Default();
  absl::StatusOr<const Tenant*> tenant = roster_.Enrol(std::string(caller.subject));
  if (tenant.ok()) return tenant;
  ++refusals_;
  return errors::Prefixed("the client's certificate cannot name a tenant: ", tenant.status());
}

absl::StatusOr<const Tenant*> Guard::IdentifyAtSocket(std::string_view token) {
  if (!authenticates()) return &Tenant::Default();
  return Match(needs_token() ? tokens_ : socket_tokens_,
               token.empty() ? std::nullopt : std::optional(token));
}

absl::StatusOr<const Tenant*> Guard::Match(const std::shared_ptr<const TokenTable>& table,
                                           std::optional<std::string_view> token) {
  const std::shared_ptr<const TokenTable> held = [&] {
    const std::scoped_lock lock(mutex_);
    return table;
  }();
  if (const Tenant* tenant = token ? held->Find(*token) : nullptr) return tenant;
  ++refusals_;
  return Error(Reason::kUnauthenticated,
               token ? "the token is not one of the server's" : "the server needs a bearer token");
}

absl::StatusOr<const tenants::Tenant*> Guard::TenantCalled(const std::string& name) {
  if (authenticates()) return roster_.Enrol(name);
  if (name == tenants::Tenant::Default().name) return &tenants::Tenant::Default();
  return absl::FailedPreconditionError(
      "its tenant cannot call a daemon without credentials; one with them would load it");
}

std::string Guard::SocketTokenFor(const Tenant& tenant) {
  if (needs_token() || !needs_certificate()) return "";
  const std::scoped_lock lock(mutex_);
  std::string& token = issued_[&tenant];
  if (token.empty()) {
    token = NewSecret();
    auto grown = std::make_shared<TokenTable>(*socket_tokens_);
    grown->Add(token, tenant);
    socket_tokens_ = std::move(grown);
  }
  return token;
}

std::shared_ptr<const Certificates> Guard::certificates() const {
  const std::scoped_lock lock(mutex_);
  return certificates_;
}

}  // namespace primd::guard
