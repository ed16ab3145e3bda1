import java.lang.reflect.Field;
import java.net.InetAddress;

/**
 * Makes every wildcard bind in a Java 8 process a bind to 127.0.0.1.
 *
 * <p>The engine calls {@code new ServerSocket(port)}, and has no option for the address. That constructor
 * gets its address from a field that is initialized lazily, so this agent sets the field first.
 */
public final class LoopbackAgent {
    public static void premain(String arguments) throws Exception {
        Field implementationField = InetAddress.class.getDeclaredField("impl");
        implementationField.setAccessible(true);
        Object implementation = implementationField.get(null);
        Field wildcardField = implementation.getClass().getDeclaredField("anyLocalAddress");
        wildcardField.setAccessible(true);
        wildcardField.set(implementation, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}));
    }
}
