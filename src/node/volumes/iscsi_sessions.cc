#include "node/volumes/iscsi_sessions.h"

#include <absl/strings/str_split.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <future>
#include <memory>

#include "node/host/command.h"
#include "node/host/ledger.h"

namespace berth::node {
namespace {

// The exit statuses of iscsiadm(8).
constexpr int kNoSession = 2;
constexpr int kSessionExists = 15;
constexpr int kNoDaemon = 20;
constexpr int kNoRecord = 21;
constexpr int kNotAuthorised = 24;

const Path kSessions = "/sys/class/iscsi_session";

// Each target has its own, which therefore goes with the target's last session.
std::string IfaceName(const IscsiSpec& spec) {
  return "berth-" + Digest(spec.target + " " + spec.initiator + " " + spec.interface);
}

// Distributions differ in where open-iscsi keeps its records.
Path FindRecord(const Path& relative) {
  for (const Path root : {"/etc/iscsi", "/var/lib/iscsi"}) {
    if (Stat(root / relative)) return root / relative;
  }
  throw FailedPrecondition("open-iscsi has no record {} in /etc/iscsi or /var/lib/iscsi", relative.string())
      .WithAdvice("Check `iscsiadm -m iface`, and that open-iscsi keeps its records in one of those folders.");
}

void Iscsiadm(Strings arguments, int harmless_status = 0) {
  arguments.insert(arguments.begin(), "iscsiadm");
  const Command command = {std::move(arguments), seconds(60)};
  const CommandResult result = TryCommand(command);
  if (result.status == 0 || result.status == harmless_status) return;
  const std::string summary = CommandError(command, result).summary();
  if (result.status == kNotAuthorised) {
    throw FailedPrecondition("{}", summary).WithAdvice("Check the CHAP secret, and whom the target lets log in.");
  }
  if (result.status == kNoDaemon) throw NotFound("{}", summary).WithAdvice("Start iscsid.");
  throw NotFound("{}", summary).WithAdvice("Check the portal, the target's name, and that the target is running.");
}

std::string JoinPortal(const std::string& address, const std::string& port) {
  return address.find(':') == address.npos ? address + ":" + port : fmt::format("[{}]:{}", address, port);
}

// The kernel knows a session by its numeric address.
std::string Resolve(const std::string& portal) {
  const size_t colon = portal.rfind(':');
  const std::string host = portal.starts_with('[') ? portal.substr(1, colon - 2) : portal.substr(0, colon);
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  int failure = getaddrinfo(host.c_str(), nullptr, &hints, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::array<char, NI_MAXHOST> address = {};
  if (failure == 0) {
    failure =
        getnameinfo(found->ai_addr, found->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST);
  }
  if (failure != 0) throw NotFound("cannot resolve the portal {}: {}", portal, gai_strerror(failure));
  return JoinPortal(address.data(), portal.substr(colon + 1));
}

// A later line of a record overrides an earlier one.
void CreateIface(const IscsiSpec& spec) {
  const std::string name = IfaceName(spec);
  Iscsiadm({"-m", "iface", "-I", name, "-o", "new"}, kSessionExists);
  std::string record = "iface.transport_name = tcp\n";
  if (!spec.interface.empty()) record = ReadText(FindRecord("ifaces/" + spec.interface)).value_or("");
  record += fmt::format("iface.iscsi_ifacename = {}\n", name);
  if (!spec.initiator.empty()) record += fmt::format("iface.initiatorname = {}\n", spec.initiator);
  ReplaceFile(FindRecord("ifaces/" + name), record);
}

std::string NodeSettings(const IscsiSpec& spec) {
  std::string settings =
      "node.startup = manual\n"
      "node.conn[0].startup = manual\n"
      "node.session.scan = manual\n"
      // The reconciler does the retrying.
      "node.session.initial_login_retry_max = 1\n"
      "node.conn[0].timeo.login_timeout = 10\n";
  // With another path to turn to, I/O need not wait two minutes for this one.
  if (spec.portals.size() > 1) settings += "node.session.timeo.replacement_timeout = 5\n";
  settings += fmt::format("node.session.auth.authmethod = {}\n", spec.chap.user.empty() ? "None" : "CHAP");
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) settings += fmt::format("node.session.auth.{} = {}\n", key, value);
  };
  add("username", spec.chap.user);
  add("password", spec.chap.password);
  add("username_in", spec.chap.target_user);
  add("password_in", spec.chap.target_password);
  return settings;
}

// iscsiadm takes settings only as arguments, which every user can read. So they are written into its record.
void CreateNode(const IscsiSpec& spec, const std::string& portal) {
  // With a portal group tag the record is a file for each iface. The target reports the true tag at login.
  Iscsiadm({"-m", "node", "-T", spec.target, "-p", portal + ",1", "-I", IfaceName(spec), "-o", "new"});
  const size_t colon = portal.rfind(':');
  std::string address = portal.substr(0, colon);
  std::erase_if(address, [](char c) { return c == '[' || c == ']'; });
  const Path record =
      FindRecord(fmt::format("nodes/{}/{},{},1/{}", spec.target, address, portal.substr(colon + 1), IfaceName(spec)));
  WriteAll(Open(record, O_WRONLY | O_APPEND).get(), NodeSettings(spec), record);
}

// The folders named host:channel:target:lun.
std::vector<Path> LunFolders(const std::string& session_id) {
  std::vector<Path> folders;
  const Path device = kSessions / ("session" + session_id) / "device";
  for (const std::string& target : ListFolder(device)) {
    if (!target.starts_with("target")) continue;
    for (const std::string& name : ListFolder(device / target)) {
      if (std::ranges::count(name, ':') == 3) folders.push_back(device / target / name);
    }
  }
  return folders;
}

bool IsLun(const Path& folder, int lun) { return folder.string().ends_with(fmt::format(":{}", lun)); }

}  // namespace

std::optional<Path> IscsiSession::FindLun(int lun) const {
  for (const Path& folder : LunFolders(id)) {
    if (IsLun(folder, lun)) return folder;
  }
  return std::nullopt;
}

std::optional<BlockDevice> IscsiSession::FindDisk(int lun) const {
  const std::optional<Path> folder = FindLun(lun);
  const Strings names = folder ? ListFolder(*folder / "block") : Strings();
  return names.empty() ? std::nullopt : BlockDevice::Named(names.front());
}

bool IscsiSession::HasDisksOtherThan(int lun) const {
  const auto is_other_disk = [&](const Path& folder) { return !IsLun(folder, lun) && Stat(folder / "block"); };
  return std::ranges::any_of(LunFolders(id), is_other_disk);
}

void IscsiSession::Scan(int lun) const {
  // The link reads ../../devices/.../host4/session3/iscsi_session/session3.
  const Path host = ReadLink(kSessions / ("session" + id)).value_or("").parent_path().parent_path().parent_path();
  const std::string target = ReadAttribute(kSessions / ("session" + id) / "target_id");
  WriteAttribute("/sys/class/scsi_host" / host.filename() / "scan", fmt::format("0 {} {}", target, lun));
}

void IscsiSession::LogOut() const { Iscsiadm({"-m", "session", "-r", id, "--logout"}, kNoSession); }

FileLock LockTarget(const IscsiSpec& spec) {
  MakeFolders(Ledger::Folder());
  return FileLock(Ledger::Folder() / ("iscsi-" + Digest(spec.target)));
}

std::vector<IscsiSession> ListSessions(const IscsiSpec& spec) {
  std::vector<IscsiSession> sessions;
  for (const std::string& name : ListFolder(kSessions)) {
    if (ReadAttribute(kSessions / name / "ifacename") != IfaceName(spec)) continue;
    const std::string id = name.substr(std::string_view("session").size());
    const Path connection = fmt::format("/sys/class/iscsi_connection/connection{}:0", id);
    sessions.push_back({.id = id,
                        .portal = JoinPortal(ReadAttribute(connection / "persistent_address"),
                                             ReadAttribute(connection / "persistent_port")),
                        .is_logged_in = ReadAttribute(kSessions / name / "state") == "LOGGED_IN"});
  }
  return sessions;
}

void LogIn(const IscsiSpec& spec) {
  const std::vector<IscsiSession> existing = ListSessions(spec);
  if (existing.empty()) CreateIface(spec);
  std::optional<Error> failure;
  // At the same time, so that a portal which does not answer delays the others only once.
  std::vector<std::future<void>> logins;
  for (const std::string& named : spec.portals) {
    try {
      const std::string portal = Resolve(named);
      if (std::ranges::count(existing, portal, &IscsiSession::portal) > 0) continue;
      CreateNode(spec, portal);
      const Strings login = {"-m", "node", "-T", spec.target, "-p", portal, "-I", IfaceName(spec), "--login"};
      logins.push_back(std::async(std::launch::async, Iscsiadm, login, kSessionExists));
    } catch (const Error& error) {
      failure = error;
    }
  }
  for (std::future<void>& login : logins) {
    try {
      login.get();
    } catch (const Error& error) {
      failure = error;
    }
  }
  if (std::ranges::any_of(ListSessions(spec), &IscsiSession::is_logged_in)) return;
  throw failure.value_or(NotFound("the sessions to {} are down", spec.target).WithAdvice("Check the target."));
}

void ForgetTarget(const IscsiSpec& spec) {
  const std::string iface = IfaceName(spec);
  if (!Stat("/etc/iscsi/ifaces/" + iface) && !Stat("/var/lib/iscsi/ifaces/" + iface)) return;
  Iscsiadm({"-m", "node", "-T", spec.target, "-I", iface, "-o", "delete"}, kNoRecord);
  Iscsiadm({"-m", "iface", "-I", iface, "-o", "delete"}, kNoRecord);
}

std::string InitiatorName(const IscsiSpec& spec) {
  if (!spec.initiator.empty()) return spec.initiator;
  const std::string text = ReadText("/etc/iscsi/initiatorname.iscsi").value_or("");
  const std::string key = "InitiatorName=";
  for (const std::string& line : Strings(absl::StrSplit(text, '\n'))) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "";
}

}  // namespace berth::node
