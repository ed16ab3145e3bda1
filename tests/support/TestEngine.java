import java.io.IOException;
import java.io.InputStream;
import java.net.ServerSocket;
import java.net.Socket;

/** Listens as the real engine does, and relays each connection to the test engine on TEST_ENGINE_PORT. */
public final class TestEngine {
    public static void main(String[] arguments) throws IOException {
        ServerSocket server = new ServerSocket(Integer.parseInt(arguments[0].split("=")[1]));
        System.out.println("CLIENT enter state: DORMANT");
        while (true) {
            Socket client = server.accept();
            Socket engine = new Socket("127.0.0.1", Integer.parseInt(System.getenv("TEST_ENGINE_PORT")));
            new Thread(() -> copyStream(client, engine)).start();
            new Thread(() -> copyStream(engine, client)).start();
        }
    }

    private static void copyStream(Socket source, Socket target) {
        try (Socket destination = target) {
            destination.setTcpNoDelay(true);
            InputStream input = source.getInputStream();
            byte[] buffer = new byte[1 << 16];
            for (int count; (count = input.read(buffer)) > 0; ) {
                destination.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException closed) {
            // The other direction has closed the connection.
        }
    }
}
