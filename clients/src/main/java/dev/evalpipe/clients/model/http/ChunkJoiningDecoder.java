package dev.evalpipe.clients.model.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpUtil;
import java.util.HexFormat;
import java.util.List;

/**
 * Passes on the HTTP chunks of one read as one piece of content. Servers send a chunk for each
 * token, and a buffer and a trip through Netty and Vert.x for each would cost more than its parse.
 *
 * <p>Only plain chunks are read here. At the last chunk, or at one that is very large, malformed or
 * has an extension, Netty's decoder takes over for the rest of the response.
 */
final class ChunkJoiningDecoder extends HttpResponseDecoder {
  private static final int MAX_SIZE_DIGITS = 5;
  private static final int MAX_PIECE_BYTES = 256 << 10;
  private static final int CRLF = 2;

  /** Whether the next byte begins a chunk that may be joined. Netty then awaits a chunk's size. */
  private boolean joining;

  /** The bytes that must have arrived before the next chunk can be whole. */
  private int awaited;

  ChunkJoiningDecoder() {
    super(new HttpDecoderConfig().setMaxChunkSize(MAX_PIECE_BYTES));
    // Most reads end inside a chunk. By default Netty would append the next reads to that buffer,
    // and each of a thousand fast streams would hold up to a megabyte outside the heap.
    setCumulator(COMPOSITE_CUMULATOR);
    setDiscardAfterReads(1);
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out)
      throws Exception {
    if (joining && in.readableBytes() >= awaited) {
      join(in, out);
    }
    if (!joining) {
      super.decode(context, in, out);
      awaited = 0;
      joining =
          !out.isEmpty()
              && out.getLast() instanceof HttpResponse head
              && head.decoderResult().isSuccess()
              && HttpUtil.isTransferEncodingChunked(head);
    }
  }

  /** Takes the whole chunks at the start of {@code in}. */
  private void join(ByteBuf in, List<Object> out) {
    int length = in.readableBytes();
    byte[] bytes = ReadBuffer.borrow(length);
    in.getBytes(in.readerIndex(), bytes, 0, length);
    int read = 0;
    int joined = 0;
    while (true) {
      int size = 0;
      int at = read;
      while (at < length && at - read < MAX_SIZE_DIGITS && HexFormat.isHexDigit(bytes[at])) {
        size = 16 * size + HexFormat.fromHexDigit(bytes[at++]);
      }
      int data = at + CRLF;
      int end = data + size + CRLF;
      if (data > length) {
        awaited = data - read;
        break;
      }
      joining = size > 0 && isLineEnd(bytes, at) && (end > length || isLineEnd(bytes, data + size));
      if (!joining || end > length) {
        awaited = end - read;
        break;
      }
      System.arraycopy(bytes, data, bytes, joined, size);
      joined += size;
      read = end;
    }
    in.skipBytes(read);
    if (joined > 0) {
      out.add(new DefaultHttpContent(Unpooled.wrappedBuffer(bytes, 0, joined)));
    } else {
      ReadBuffer.giveBack(bytes);
    }
  }

  private static boolean isLineEnd(byte[] bytes, int at) {
    return bytes[at] == '\r' && bytes[at + 1] == '\n';
  }
}
