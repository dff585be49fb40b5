// Mounts. The cost of a call does not grow with their number, except where it is said to read the mount table.
#pragma once

#include <string>

#include "node/host/descriptor.h"

namespace berth::node {

// True for a bind mount within one filesystem too, which comparing device numbers misses.
bool IsMountPoint(const Path& path);

// `options` are as for mount(8), with commas between them.
void Mount(const std::string& source, const Path& target, const std::string& type, const std::string& options);
// Has the kernel open the filesystem read-only without attaching it anywhere, and throws if it declines.
void TestMount(const Path& device, const std::string& type, const Strings& flags);

// Makes `target`, a folder or a file as `source` is, and binds `source` on it. It is never seen writable first.
void Bind(const Path& source, const Path& target, bool is_read_only);

// Succeeds if nothing is mounted there. It may return while a process still has the filesystem open, so whoever
// gives up a device calls RequireUnused.
void Unmount(const Path& target);

// Lets mounts below `folder` reach other mount namespaces, by binding it on itself unless it is on a shared mount.
void MakeShared(const Path& folder);
// Reads the mount table.
bool IsOnSharedMount(const Path& path);

// Removes a file or folder. What is mounted within it is unmounted, never entered, and links are never followed.
void RemoveTree(const Path& path);

}  // namespace berth::node
