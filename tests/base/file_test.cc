#include "base/file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <string>

#include "tests/support/error_matchers.h"
#include "tests/support/scratch_folder.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string_view Padding(const MappedFile& file) { return {file.text().end(), MappedFile::kPadding}; }

TEST(MappedFile, IsPaddedWhateverItsSize) {
  const ScratchFolder folder;
  const size_t page = getpagesize();
  for (const size_t size : {size_t{0}, size_t{1}, page - 1, page, 3 * page}) {
    const std::string contents(size, 'x');
    const MappedFile file(folder.Write("file", contents));
    EXPECT_EQ(file.text(), contents);
    EXPECT_EQ(Padding(file), std::string(MappedFile::kPadding, '\0')) << "after " << size << " bytes";
  }
}

TEST(MappedFile, MapsInsteadOfCopying) {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.Write("weights", "contents");
  const MappedFile file(path);
  EXPECT_THAT(std::string(MappedFile("/proc/self/maps").text()), testing::HasSubstr(path.string()));
}

TEST(MappedFile, ReadsAPipe) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "piped", 5), 5);
  close(ends[1]);
  EXPECT_EQ(MappedFile(fmt::format("/dev/fd/{}", ends[0])).text(), "piped");
  close(ends[0]);
}

TEST(MappedFile, NamesThePathAndTheCause) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { MappedFile(folder.path() / "absent"); }, Fails(ErrorCode::kNotFound, "absent: ENOENT"));
  EXPECT_THAT([&] { MappedFile(folder.path()).bytes(); }, Fails(ErrorCode::kSystem, "EISDIR"));
}

TEST(AtomicFileWriter, KeepsTheOldContentsUntilCommitted) {
  const ScratchFolder folder;
  AtomicFileWriter writer(folder.Write("out", "old"));
  writer.Write("new ");
  writer.Write("contents");
  EXPECT_EQ(folder.Read("out"), "old");
  writer.Commit();
  EXPECT_EQ(folder.Read("out"), "new contents");
  EXPECT_THAT(folder.List(), ElementsAre("out"));
}

TEST(AtomicFileWriter, LeavesNothingUnlessCommitted) {
  const ScratchFolder folder;
  AtomicFileWriter(folder.path() / "out").Write("half");
  EXPECT_THAT(folder.List(), IsEmpty());
}

TEST(AtomicFileWriter, WritesThroughALinkAndKeepsPermissions) {
  const ScratchFolder folder;
  const std::filesystem::path target = folder.Write("target", "old");
  const auto private_file = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(target, private_file);
  std::filesystem::create_symlink(target, folder.path() / "link");
  WriteFile(folder.path() / "link", "new");
  EXPECT_EQ(folder.Read("target"), "new");
  EXPECT_EQ(std::filesystem::status(target).permissions(), private_file);
}

TEST(AtomicFileWriter, WritesToAPipeDirectly) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  WriteFile(fmt::format("/dev/fd/{}", ends[1]), "piped");
  close(ends[1]);
  EXPECT_EQ(MappedFile(fmt::format("/dev/fd/{}", ends[0])).text(), "piped");
  close(ends[0]);
}

TEST(AtomicFileWriter, NamesThePathAndTheCause) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { WriteFile(folder.path() / "absent/out", ""); }, Fails(ErrorCode::kNotFound, "absent/out: ENOENT"));
  EXPECT_THAT([&] { WriteFile(folder.path(), ""); }, Fails(ErrorCode::kSystem, "EISDIR"));
}

}  // namespace
}  // namespace berth
