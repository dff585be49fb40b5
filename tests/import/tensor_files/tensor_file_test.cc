// Files that NumPy and safetensors write are tested in tests/python. These tests cover the rest: old and odd
// spellings, damage, and where the bytes end up.

#include "import/tensor_files/tensor_file.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "import/tensor_files/little_endian.h"
#include "tests/support/error_matchers.h"
#include "tests/support/scratch_folder.h"

namespace berth {
namespace {

using enum ElementType;
using enum ErrorCode;

std::string Npy(int version, const std::string& header, const std::string& elements) {
  return "\x93NUMPY" + EncodeLittleEndian(version, 2) + EncodeLittleEndian(header.size(), version == 1 ? 2 : 4) +
         header + elements;
}

std::string Safetensors(const std::string& index, const std::string& elements) {
  return EncodeLittleEndian(index.size(), 8) + index + elements;
}

HostTensor Tensor(std::string name, Type type, std::string_view bytes) {
  return {.name = std::move(name), .type = std::move(type), .bytes = {.view = std::as_bytes(std::span(bytes))}};
}

class TensorFileTest : public testing::Test {
 protected:
  std::vector<HostTensor> Read(const std::string& contents) const {
    std::filesystem::remove(folder_.path() / "input");
    return ReadTensorFile(folder_.Write("input", contents));
  }

  std::string Write(const std::string& name, const std::vector<HostTensor>& tensors) const {
    AtomicFileWriter writer(folder_.path() / name);
    WriteTensorFile(tensors, writer);
    writer.Commit();
    return folder_.Read(name);
  }

  ScratchFolder folder_;
};

TEST_F(TensorFileTest, ReadsEachVersionAndSpellingOfTheNpyHeader) {
  for (const int version : {1, 2, 3}) {
    for (const char* header : {"{'descr': '<u2', 'fortran_order': False, 'shape': (1, 2), }  \n",
                               R"({"shape":(1L,2L),"fortran_order":False,"descr":"u2"})"}) {
      const HostTensor tensor = Read(Npy(version, header, "abcd")).at(0);
      EXPECT_EQ(tensor.type, Type(kU16, {1, 2}));
      EXPECT_EQ(AsText(tensor.bytes.view), "abcd");
    }
  }
}

TEST_F(TensorFileTest, ReordersColumnMajorBigEndianComplexNumbers) {
  const std::string file =
      Npy(1, "{'descr': '>c8', 'fortran_order': True, 'shape': (2, 2)}", "a123A123c123C123b123B123d123D123");
  EXPECT_EQ(AsText(Read(file).at(0).bytes.view), "321a321A321b321B321c321C321d321D");
}

TEST_F(TensorFileTest, MarksBareBytesAsUntyped) {
  const HostTensor tensor = Read(Write("out.npy", {Tensor("", Type(kBF16, {2}), "abcd")})).at(0);
  EXPECT_TRUE(tensor.is_untyped);
  EXPECT_EQ(tensor.type, Type(kU16, {2}));
}

TEST_F(TensorFileTest, ReadsBackWhatItWroteWithoutCopying) {
  const std::vector tensors = {Tensor("a", Type(kI8, {3}), "xyz"), Tensor("b/c", Type(kF32, {}), "1234"),
                               Tensor("empty", Type(kF64, {0, 2}), "")};
  for (const char* name : {"out.npz", "out.safetensors"}) {
    const std::vector<HostTensor> read = Read(Write(name, tensors));
    ASSERT_EQ(read.size(), tensors.size());
    for (size_t i = 0; i < read.size(); ++i) {
      EXPECT_EQ(read[i].name, tensors[i].name);
      EXPECT_EQ(read[i].type, tensors[i].type);
      EXPECT_EQ(AsText(read[i].bytes.view), AsText(tensors[i].bytes.view));
      EXPECT_EQ(read[i].bytes.owner, read[0].bytes.owner) << "all should lie in the one mapped file";
    }
    EXPECT_THAT(Read(Write(name, {})), testing::IsEmpty());
  }
}

TEST_F(TensorFileTest, RejectsEveryTruncation) {
  for (const char* name : {"out.npy", "out.npz", "out.safetensors"}) {
    const std::string whole = Write(name, {Tensor("x", Type(kF32, {2}), "12345678")});
    for (size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW(Read(whole.substr(0, size)), Error) << name << " cut to " << size << " bytes";
    }
  }
}

TEST_F(TensorFileTest, NeverMisreadsADamagedArchive) {
  const std::string whole = Write("out.npz", {Tensor("x", Type(kF32, {2}), "12345678")});
  for (size_t position = 0; position < whole.size(); ++position) {
    std::string damaged = whole;
    damaged[position] ^= 0x10;
    try {
      for (const HostTensor& tensor : Read(damaged)) EXPECT_EQ(AsText(tensor.bytes.view), "12345678") << position;
    } catch (const Error& error) {
      EXPECT_NE(error.code(), kInternal) << error.what();
    }
  }
}

TEST_F(TensorFileTest, SaysWhatIsWrongWithANpyFile) {
  const auto reading = [&](const std::string& descriptor, const std::string& shape) {
    return [=, this] {
      Read(Npy(1, "{'descr': " + descriptor + ", 'fortran_order': False, 'shape': " + shape + "}", "ab"));
    };
  };
  EXPECT_THAT(reading("'<f4'", "(2,)"), Fails(kDataLoss, "input: the file is truncated"));
  EXPECT_THAT(reading("'|u1'", "(1,)"), Fails(kDataLoss, "has 1 more"));
  EXPECT_THAT(reading("'|u1'", "(-1,)"), Fails(kDataLoss, "expected a size"));
  EXPECT_THAT(reading("'<f4'", "(4294967296, 4294967296)"), Fails(kResourceExhausted, "elements"));
  EXPECT_THAT(reading("'|O'", "()"), Fails(kInvalidArgument, "\"|O\""));
  EXPECT_THAT(reading("[('a', '<f4')]", "()"), Fails(kInvalidArgument, "records with fields"));
}

TEST_F(TensorFileTest, SaysWhatIsWrongWithASafetensorsFile) {
  const auto reading = [&](const std::string& entry) {
    return [=, this] { Read(Safetensors(R"({"w":)" + entry + "}", "abcd")); };
  };
  EXPECT_THAT(reading(R"({"dtype":"F32","shape":[1],"data_offsets":[4,8]})"), Fails(kDataLoss, "w: the file is trunc"));
  EXPECT_THAT(reading(R"({"dtype":"F32","shape":[2],"data_offsets":[0,4]})"), Fails(kDataLoss, "needs 8 bytes"));
  EXPECT_THAT(reading(R"({"dtype":"F32","shape":[1],"data_offsets":[-4,0]})"), Fails(kDataLoss, "whole numbers"));
  EXPECT_THAT(reading(R"({"dtype":"U8","shape":[1],"data_offsets":[0,1]})"), Fails(kDataLoss, "describes 1 bytes"));
  EXPECT_THAT(reading(R"({"dtype":"F32"})"), Fails(kDataLoss, "index is damaged"));
  EXPECT_THAT(reading(R"({"dtype":"F4","shape":[8],"data_offsets":[0,4]})"), Fails(kUnimplemented, "\"F4\""));
}

TEST_F(TensorFileTest, RefusesToWriteWhatAFormatCannotHold) {
  const HostTensor tensor = Tensor("x", Type(kI4, {1}), "\1");
  EXPECT_THAT([&] { Write("out.npy", {tensor, tensor}); }, Fails(kInvalidArgument, "holds one array"));
  EXPECT_THAT([&] { Write("out.safetensors", {tensor}); }, Fails(kUnimplemented, "i4"));
  EXPECT_THAT(folder_.List(), testing::IsEmpty());
}

}  // namespace
}  // namespace berth
