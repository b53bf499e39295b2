import com.google.longrunning.Operation;
import com.google.protobuf.ByteString;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.TlsChannelCredentials;
import io.grpc.protobuf.StatusProto;
import java.io.File;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.UUID;
import villus.v1.*;

/** Has one slide analysed, using nothing of Villus but its protos. */
public final class SubmitSlide {
  private static final int CHUNK_BYTES = 1 << 20;

  private final CasesServiceGrpc.CasesServiceBlockingV2Stub cases;
  private final String requestId = UUID.randomUUID().toString();

  private SubmitSlide(ManagedChannel channel) {
    cases = CasesServiceGrpc.newBlockingV2Stub(channel);
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 6) {
      System.err.println("Arguments: HOST:PORT CA_FILE CERT_FILE KEY_FILE SLIDE REPORT_OUT");
      System.exit(2);
    }
    var tls =
        TlsChannelCredentials.newBuilder()
            .trustManager(new File(args[1]))
            .keyManager(new File(args[2]), new File(args[3]));
    var channel = Grpc.newChannelBuilder(args[0], tls.build()).build();
    try {
      new SubmitSlide(channel).submit(Path.of(args[4]), Path.of(args[5]));
    } finally {
      channel.shutdownNow();
    }
  }

  private void submit(Path slide, Path report) throws Exception {
    String caseId = createCase(slide);
    upload(caseId, slide);
    var request = AnalyzeCaseRequest.newBuilder().setRequestId(requestId).setCaseId(caseId);
    Operation operation = awaitDone(cases.analyzeCase(request.build()).getName());
    if (operation.hasError()) {
      throw StatusProto.toStatusException(operation.getError());
    }
    var result = operation.getResponse().unpack(CaseResult.class);
    download(operation.getName(), "report.html", report);
    System.out.println(result.getStatus());
    System.out.println(result.getLabel());
  }

  private String createCase(Path slide) throws Exception {
    var file =
        SlideFile.newBuilder()
            .setName(slide.getFileName().toString())
            .setSizeBytes(Files.size(slide))
            .setSha256(sha256(slide));
    var draft = Case.newBuilder().addSlides(Slide.newBuilder().addFiles(file));
    var request = CreateCaseRequest.newBuilder().setRequestId(requestId).setCase(draft);
    return cases.createCase(request.build()).getId();
  }

  private void upload(String caseId, Path slide) throws Exception {
    var call = cases.uploadFile();
    var request = UploadFileRequest.newBuilder().setFile(FileRef.newBuilder().setCaseId(caseId));
    try (var input = Files.newInputStream(slide)) {
      // write() waits for flow control. It throws, or is false, if the server has ended the call.
      byte[] chunk = input.readNBytes(CHUNK_BYTES);
      while (chunk.length > 0 && call.write(request.setData(ByteString.copyFrom(chunk)).build())) {
        chunk = input.readNBytes(CHUNK_BYTES);
      }
    }
    call.halfClose();
    if (!call.read().getComplete()) {
      throw new IllegalStateException("The server did not get all of " + slide);
    }
  }

  private Operation awaitDone(String name) throws Exception {
    var changes = cases.watchOperation(WatchOperationRequest.newBuilder().setName(name).build());
    while (changes.hasNext()) {
      Operation operation = changes.read();
      if (operation.getDone()) {
        return operation;
      }
    }
    throw new IllegalStateException("The watch ended before " + name + " was done");
  }

  private void download(String operation, String name, Path target) throws Exception {
    var request = DownloadArtifactRequest.newBuilder().setOperation(operation).setName(name);
    var chunks = cases.downloadArtifact(request.build());
    try (var output = Files.newOutputStream(target)) {
      while (chunks.hasNext()) {
        chunks.read().getData().writeTo(output);
      }
    }
  }

  private static String sha256(Path file) throws Exception {
    var digest = MessageDigest.getInstance("SHA-256");
    try (var input = new DigestInputStream(Files.newInputStream(file), digest)) {
      input.transferTo(OutputStream.nullOutputStream());
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
